"""Whether the reviewer has asked not to see predictions. It holds on the Images screen too."""

import streamlit as st


def is_blind() -> bool:
    # The toggle is drawn after the viewer, so on a session's first run only the URL knows.
    return bool(st.session_state.get("blind", st.query_params.get("blind") == "true"))
