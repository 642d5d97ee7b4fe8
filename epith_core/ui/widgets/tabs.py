"""A row of tabs. Streamlit's own are disabled for a moment in a run, and lose a click that comes then."""

import streamlit as st


def chosen_tab(*names: str, key: str) -> str:
    """The caller draws only that tab's content."""
    return st.segmented_control("Show", names, default=names[0], required=True, key=key, label_visibility="collapsed")
