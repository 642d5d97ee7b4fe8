"""Renaming and deleting a model."""

import streamlit as st

from epith_core.errors import EpithError
from epith_core.ui.context import workspace
from epith_core.ui.widgets.dialogs import lasting_dialog
from epith_core.ui.widgets.text import plain, show_error
from epith_core.workspace.model_changes import delete_model, rename_model
from epith_core.workspace.models import MAX_NAME_LENGTH, ModelEntry, list_models


@lasting_dialog("Rename the model")
def rename_dialog(model: ModelEntry) -> None:
    _close_if_changed(model)
    with st.form("rename-model", border=False):
        name = st.text_input("New name", model.name, MAX_NAME_LENGTH, key=f"new-name-{model.name}")
        if st.form_submit_button("Rename", type="primary"):
            try:
                rename_model(workspace(), model.name, name.strip())
            except EpithError as error:
                show_error(error)
            else:
                st.rerun()


@lasting_dialog("Delete the model")
def delete_dialog(model: ModelEntry) -> None:
    _close_if_changed(model)
    st.warning(f"Deleting {plain(model.name)} cannot be undone. Its scores stay in the metrics.")
    with st.container(horizontal=True):
        is_confirmed = st.button(f"Delete {plain(model.name)}", type="primary")
        if st.button("Keep"):
            st.rerun()
    if is_confirmed:
        try:
            delete_model(workspace(), model.name)
        except EpithError as error:
            show_error(error)
        else:
            st.rerun()


def _close_if_changed(model: ModelEntry) -> None:
    """A first click, or a colleague, may have done it already."""
    if model not in list_models(workspace()):
        st.rerun()
