"""What can be done to the ticked images."""

from collections.abc import Sequence

import streamlit as st

from epith_core.errors import EpithError
from epith_core.ui.context import workspace
from epith_core.ui.images.chosen import confirm, existing, show_names
from epith_core.ui.images.delete_dialog import delete_dialog
from epith_core.ui.images.scale_dialog import scale_dialog
from epith_core.ui.widgets.dialogs import lasting_dialog
from epith_core.ui.widgets.text import counted, plain, show_error
from epith_core.workspace.images import library
from epith_core.workspace.images.originals import is_available
from epith_core.workspace.importing.places import allowed_path


def action_bar(ids: Sequence[int]) -> None:
    only = library.get_image(workspace(), ids[0]) if len(ids) == 1 else None
    if only and not is_available(workspace(), only, at_a_glance=True) and st.button("Relink"):
        _relink_dialog(ids[0])
    for label, icon, dialog in (
        ("Set case", ":material/folder_shared:", _case_dialog),
        ("Set scale", ":material/straighten:", scale_dialog),
        ("Delete", ":material/delete:", delete_dialog),
    ):
        if st.button(label, icon=icon, disabled=not ids):
            dialog(ids)


@lasting_dialog("Set case")
def _case_dialog(ids: Sequence[int]) -> None:
    show_names(ids)
    images = counted(len(ids), "image")
    with st.form("case", border=False):
        case = st.text_input("Case", help="Images of one case are never split between training and testing.").strip()
        with st.container(horizontal=True):
            is_set = st.form_submit_button(f"Set for {images}", type="primary")
            is_removed = st.form_submit_button("Remove the case", type="tertiary")
    if is_set and not case:
        st.error("Type the case first.")
    elif is_set or is_removed:
        library.set_case(workspace(), existing(ids), case if is_set else None)
        confirm(f"Case {case} is set for {images}." if is_set else f"The case is removed from {images}.")


@lasting_dialog("Relink")
def _relink_dialog(image_id: int) -> None:
    image = library.get_image(workspace(), image_id)
    st.markdown(f"{plain(image.name)} was at {plain(image.location)}. Its outlines and grades are safe.")
    with st.form("relink", border=False):
        path = st.text_input("Where it is now")
        if st.form_submit_button("Relink", type="primary"):
            try:
                with st.spinner("Checking that it is the same file"):
                    library.relink(workspace(), image_id, allowed_path(path))
            except EpithError as error:
                show_error(error)
            else:
                st.rerun()
