"""The addresses of pages and of the app's own routes, under `server.baseUrlPath`."""

import streamlit as st


def base_path() -> str:
    """Empty, or a path with a slash before it and none after."""
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}" if base else ""


def route_url(path: str = "") -> str:
    return f"{base_path()}/epith{path}"


def open_review(image_id: int, model: str | None = None, *, consensus: bool = False) -> None:
    """With a `model`, the image shows that model's outline."""
    asked = {"image": str(image_id), "model": model, "consensus": "true" if consensus else None}
    st.switch_page("pages/review.py", query_params={name: value for name, value in asked.items() if value})
