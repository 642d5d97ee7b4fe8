"""What every page and route starts from: the workspace, and who is working."""

from collections.abc import Mapping
from functools import cache

import streamlit as st
from starlette.requests import Request

from epith_core.errors import InputError
from epith_core.ui.server.guard.access import Access, choose_access
from epith_core.ui.server.guard.sign_ins import Visitor
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.people import MAX_NAME_LENGTH, REVIEWER_SETTING, checked_name, default_reviewer

SIGNED_OUT = "You are no longer signed in. Reload the page to sign in."


@cache
def workspace() -> Workspace:
    return Workspace.open()


@cache
def access() -> Access:
    return choose_access(workspace(), st.get_option("server.address"))


def reviewer() -> str:
    """The author of whatever this page saves. Empty until a browser that came with the token has given a name."""
    visitor = page_visitor()
    if visitor and visitor.name:
        return visitor.name
    if not st.session_state.get("reviewer"):
        known = workspace().setting(_name_setting(visitor)) if visitor else default_reviewer(workspace())
        st.session_state.reviewer = known or ""
    return str(st.session_state.reviewer)


def reviewer_field() -> None:
    """The box in which reviewers give their name, unless their provider has."""
    visitor = page_visitor()

    def rename() -> None:
        if typed := st.session_state.reviewer_field.strip():
            st.session_state.reviewer = checked_name(typed)
            workspace().save_setting(_name_setting(visitor), st.session_state.reviewer)

    # Setting it on every run would wipe a name that is being typed.
    if st.session_state.get("reviewer_field") != reviewer():
        st.session_state.reviewer_field = reviewer()
    is_fixed = bool(visitor and visitor.name)
    st.text_input("Reviewer", key="reviewer_field", on_change=rename, max_chars=MAX_NAME_LENGTH, disabled=is_fixed)


def ask_for_name() -> None:
    """Drafts go by name, so people who share a token must not share a default one."""
    with st.columns(3)[1]:
        st.subheader("What is your name?", anchor=False)
        st.caption("It goes on your corrections and grades. This browser will remember it.")
        reviewer_field()
        st.button("Continue", type="primary")


def request_reviewer(request: Request, claimed: str) -> str:
    """The author of whatever a route saves, given the name that its page was showing."""
    visitor = _visitor(request.headers)
    return visitor.name if visitor and visitor.name else checked_name(claimed)


def page_visitor() -> Visitor | None:
    """A page belongs to the sign-in that opened it, even if its tab reconnects with the next person's cookie."""
    visitor = _visitor(st.context.headers)
    if st.session_state.setdefault("visitor", visitor) != visitor:
        raise InputError(SIGNED_OUT)
    return visitor


def _visitor(headers: Mapping[str, str]) -> Visitor | None:
    """None on one's own computer, where every browser is the owner's."""
    visitor = access().sign_in.visitor(headers)
    if visitor is None:
        raise InputError(SIGNED_OUT)
    return None if access().is_personal else visitor


def _name_setting(visitor: Visitor | None) -> str:
    return f"{REVIEWER_SETTING}:{visitor.key}" if visitor else REVIEWER_SETTING
