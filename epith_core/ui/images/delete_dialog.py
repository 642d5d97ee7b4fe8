"""Deleting the ticked images, or their whole cases."""

from collections.abc import Sequence

import streamlit as st

from epith_core.errors import EpithError
from epith_core.ui.context import workspace
from epith_core.ui.images.chosen import confirm, existing, show_names
from epith_core.ui.widgets.dialogs import lasting_dialog
from epith_core.ui.widgets.text import counted, show_error
from epith_core.workspace.deletion import BEYOND_REACH, delete_images, with_their_cases


@lasting_dialog("Delete")
def delete_dialog(ids: Sequence[int]) -> None:
    ids, whole_cases = existing(ids), with_their_cases(workspace().unblinded, ids)
    others = counted(len(whole_cases) - len(ids), "more image")
    # A new key when the case gains an image, so that nothing is deleted which the list did not show.
    key = f"delete-cases-{hash(tuple(whole_cases))}"
    if len(whole_cases) > len(ids) and st.checkbox(f"Delete the whole case ({others})", key=key):
        ids = whole_cases
    show_names(ids)
    st.warning("Their outlines, versions, grades and metrics are deleted too. This cannot be undone.")
    st.caption(BEYOND_REACH)
    with st.container(horizontal=True):
        is_confirmed = st.button(f"Delete {counted(len(ids), 'image')}", type="primary", disabled=not ids)
        if st.button("Keep"):
            st.rerun()
    if is_confirmed:
        try:
            with st.spinner("Deleting"):
                notices = delete_images(workspace(), ids)
                confirm(" ".join([f"Deleted {counted(len(ids), 'image')}.", *notices]))
        except EpithError as error:
            show_error(error)
    elif not ids:
        st.rerun()
