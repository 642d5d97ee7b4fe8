"""What every page and route starts from: the workspace, and who is working."""

from functools import cache

import streamlit as st
from starlette.requests import Request

from epith_core.workspace.home import Workspace
from epith_core.workspace.people import REVIEWER_SETTING, checked_name, default_reviewer


@cache
def workspace() -> Workspace:
    return Workspace.open()


def reviewer() -> str:
    """The author of whatever this page saves."""
    if "reviewer" not in st.session_state:
        st.session_state.reviewer = default_reviewer(workspace())
    return str(st.session_state.reviewer)


def reviewer_field() -> None:
    """The box in which reviewers give their name."""

    def rename() -> None:
        st.session_state.reviewer = checked_name(st.session_state.reviewer_field.strip() or reviewer())
        workspace().save_setting(REVIEWER_SETTING, reviewer())

    st.session_state.reviewer_field = reviewer()
    st.text_input("Reviewer", key="reviewer_field", on_change=rename, max_chars=200)


def request_reviewer(request: Request, claimed: str) -> str:
    """The author of whatever a route saves, given the name that its page was showing."""
    return checked_name(claimed)
