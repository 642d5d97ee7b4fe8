"""Importing a model file."""

import streamlit as st

from epith_core.errors import EpithError
from epith_core.masks.files.names import safe_stem
from epith_core.ui.context import workspace
from epith_core.ui.widgets.dialogs import lasting_dialog
from epith_core.ui.widgets.text import show_error
from epith_core.workspace.models import import_model


@lasting_dialog("Import a model")
def import_dialog() -> None:
    upload = st.file_uploader("A model file that Epith exported")
    if upload is None:
        return
    try:
        with workspace().staging() as folder, st.spinner("Checking the model"):
            path = folder / (safe_stem(upload.name.removesuffix(".safetensors")) + ".safetensors")
            path.write_bytes(upload.getbuffer())
            import_model(workspace(), path)
    except EpithError as error:
        show_error(error)
    else:
        st.rerun()
