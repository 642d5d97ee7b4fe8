"""What the dialogs that act on images share: naming the images, and confirming what was done."""

from collections.abc import Sequence
from typing import NoReturn

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.widgets.text import plain
from epith_core.workspace.images.library import image_names

_NAMES_IN_VIEW = 8


def show_names(ids: Sequence[int]) -> None:
    names = image_names(workspace())
    with st.container(height=200 if len(ids) > _NAMES_IN_VIEW else "content", border=False):
        st.text("\n".join(names[image_id] for image_id in ids if image_id in names))


def existing(ids: Sequence[int]) -> list[int]:
    """Someone may have deleted an image while the dialog was open."""
    names = image_names(workspace())
    return [image_id for image_id in ids if image_id in names]


def confirm(done: str) -> NoReturn:
    """Close the dialog, and say what it did."""
    st.session_state.confirmation = done
    st.rerun()


def show_confirmation() -> None:
    if done := st.session_state.pop("confirmation", None):
        st.toast(plain(done), icon=":material/check:")
