"""Tables whose rows lead to an image's review."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from epith_core.ui.server.links import open_review

REVIEW_COLUMN = "review"


def review_column(key: str, image_ids: Sequence[int], *, consensus: bool = False) -> Any:
    """A column of buttons that open these images' reviews. Unlike links, buttons keep the browser's session."""

    def clicked() -> None:
        st.session_state[f"{key}_chosen"] = int(image_ids[st.session_state[key].row])

    if chosen := st.session_state.pop(f"{key}_chosen", None):
        open_review(chosen, consensus=consensus)
    return st.column_config.ButtonColumn("", width=90, pinned=True, key=key, on_click=clicked)
