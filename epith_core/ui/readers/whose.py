"""The boxes that say whose readings an import or an export is about."""

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.people import known_names, reader_names
from epith_core.workspace.readings.study import has_several_readers, readings_of


def import_target(key: str) -> Workspace:
    reader = st.selectbox(
        "Whose masks and grades",
        known_names(workspace()),
        index=None,
        placeholder="The truth",
        accept_new_options=True,
        help="Pick or type a name to bring them in as that reader's own, beside everyone else's.",
        key=f"import_reader_{key}",
        width=300,
    )
    return readings_of(workspace(), reader)


def export_source() -> Workspace:
    """A blind reader gets her own work whatever she asks for, so she is not asked."""
    if workspace().is_blind or not has_several_readers(workspace()):
        return workspace()
    reader = st.selectbox(
        "Whose outlines and grades",
        reader_names(workspace()),
        None,
        placeholder="The truth",
        key="export_reader",
        width=300,
    )
    return readings_of(workspace(), reader)
