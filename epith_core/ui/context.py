"""What every page and route starts from: who is working, and the workspace as she may see it."""

from collections.abc import Mapping
from functools import cache

import streamlit as st
from starlette.requests import Request
from streamlit.runtime.scriptrunner import get_script_run_ctx

from epith_core.errors import InputError
from epith_core.ui.server.guard.access import Access, choose_access
from epith_core.ui.server.guard.sign_ins import Visitor
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings import people
from epith_core.workspace.readings.study import seen_by

NOBODY = ""
SIGNED_OUT = "You are no longer signed in. Reload the page to sign in."


@cache
def whole_workspace() -> Workspace:
    """For the server's own needs. Nothing that is shown to anyone may come from it."""
    return Workspace.open()


@cache
def access() -> Access:
    return choose_access(whole_workspace(), st.get_option("server.address"))


def workspace() -> Workspace:
    """As this page's reader may see it. Outside a page's run, as a reader with no work of her own may."""
    if get_script_run_ctx(suppress_warning=True) is None:
        return seen_by(whole_workspace(), NOBODY)
    if "workspace" not in st.session_state:
        look_again()
    seen: Workspace = st.session_state.workspace
    return seen


def look_again() -> None:
    """At the start of each run, as the reader or the study may have changed."""
    st.session_state.workspace = seen_by(whole_workspace(), reviewer())


def reviewer() -> str:
    """The author of whatever this page saves. `NOBODY` until the tab's name is known."""
    return vouched_name() or st.session_state.get("reviewer", NOBODY)


def hides_prediction() -> bool:
    """Because the study says so, or because the reader has asked for it."""
    return workspace().hides_model or people.hides_prediction(workspace(), reviewer())


def request_reviewer(request: Request, claimed: str | None = None) -> str:
    """Who a route is working for. Without a provider, it is whom the page names, by default in `?reviewer=`."""
    claimed = request.query_params.get("reviewer") if claimed is None else claimed
    if (visitor := _visitor(request.headers)) and visitor.name:
        return visitor.name
    return NOBODY if claimed is None else people.checked_name(claimed)


def request_workspace(request: Request) -> Workspace:
    """As the reader of a route's request may see it."""
    return seen_by(whole_workspace(), request_reviewer(request))


def page_visitor() -> Visitor | None:
    """A page belongs to the sign-in that opened it, even if its tab reconnects with the next person's cookie."""
    visitor = _visitor(st.context.headers)
    if st.session_state.setdefault("visitor", visitor) != visitor:
        raise InputError(SIGNED_OUT)
    return visitor


def vouched_name() -> str | None:
    """The name that a provider gives this page's visitor."""
    visitor = page_visitor()
    return visitor.name if visitor else None


def _visitor(headers: Mapping[str, str]) -> Visitor | None:
    """None on one's own computer, where every browser is the owner's."""
    if access().is_personal:
        return None
    visitor = access().sign_in.visitor(headers)
    if visitor is None:
        raise InputError(SIGNED_OUT)
    return visitor
