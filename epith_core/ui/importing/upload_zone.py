"""The place to drop files. They stream to the workspace's disk, which Streamlit's own uploader cannot do."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from epith_core.ui.server.links import route_url

_PARTS = {kind: Path(__file__).with_suffix(f".{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")}
_component = st.components.v2.component("epith_upload_zone", html=_PARTS["html"], css=_PARTS["css"], js=_PARTS["js"])


@dataclass(frozen=True)
class Upload:
    """One drop, or one choice of files."""

    token: str
    failures: tuple[str, ...]


def upload_zone() -> list[Upload]:
    """Returns the uploads that have finished since the last call."""
    taken: set[str] = st.session_state.setdefault("uploads_taken", set())
    data = {"url": route_url("/uploads"), "taken": sorted(taken)}
    state = _component(key="upload_zone", data=data, on_finished_change=lambda: None)
    uploads = [
        Upload(token, tuple(failures))
        for token, failures in (state.get("finished") or {}).items()
        if token not in taken
    ]
    taken.update(upload.token for upload in uploads)
    return uploads
