"""A box for a number that never passes off another value as the one typed."""

from typing import Any

import streamlit as st


def number_box(label: str, key: str, initial: float | None = None, step: float = 1.0, **options: Any) -> float | None:
    """None if it is empty. The caller checks the range: given bounds, Streamlit keeps the last value within them."""
    st.session_state.setdefault(key, None if initial is None else float(initial))
    typed: float | None = st.number_input(label, value=None, step=step, format="%g", key=key, **options)
    return typed
