"""The switch between all epithelium and squamous epithelium alone."""

import streamlit as st

from epith_core.errors import InputError
from epith_core.ui.context import workspace
from epith_core.ui.widgets.text import show_error
from epith_core.workspace.predictions.outlining import queue_prediction
from epith_core.workspace.predictions.squamous import is_squamous_only, set_squamous_only


def squamous_toggle() -> None:
    def switch() -> None:
        try:
            set_squamous_only(workspace(), st.session_state.squamous_only)
        except InputError as error:
            st.session_state.squamous_refusal = error
        else:
            queue_prediction(workspace())

    st.session_state.squamous_only = is_squamous_only(workspace())
    st.toggle(
        "Outline squamous epithelium only",
        key="squamous_only",
        on_change=switch,
        help="Glands are left out of predictions, and scores count what is labelled glandular as other tissue. "
        "The images are outlined again. Approved outlines stay as they are.",
    )
    if refusal := st.session_state.pop("squamous_refusal", None):
        show_error(refusal)
