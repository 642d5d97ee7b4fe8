"""Tables whose rows lead to an image's review."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from epith_core.ui.server.links import open_review

REVIEW_COLUMN = "review "
"""No heading of a user's ends in a space."""


def review_column(
    key: str, image_ids: Sequence[int], models: Sequence[str | None] | None = None, *, consensus: bool = False
) -> Any:
    """A column of buttons that open these images' reviews. Unlike links, buttons keep the browser's session.

    `models` says whose outline each row is to show.
    """

    def clicked() -> None:
        row = st.session_state[key].row
        st.session_state[f"{key}_chosen"] = int(image_ids[row]), models[row] if models else None

    if chosen := st.session_state.pop(f"{key}_chosen", None):
        open_review(*chosen, consensus=consensus)
    return st.column_config.ButtonColumn("", width=90, pinned=True, key=key, on_click=clicked)
