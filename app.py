"""Epith's entry point: `streamlit run app.py`."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware

from epith_core.errors import EpithError
from epith_core.terminal import print_any_text
from epith_core.ui.context import access, look_again, page_visitor, reviewer, whole_workspace, workspace
from epith_core.ui.readers.name_box import name_box
from epith_core.ui.server.guard.middleware import Guard
from epith_core.ui.server.guard.sign_in_pages import SIGN_OUT_PAGE
from epith_core.ui.server.own_routes import error_response, own_routes
from epith_core.ui.server.preload import preload_in_background
from epith_core.ui.server.signing_out import reload_when_signed_out, sign_out_page
from epith_core.ui.server.welcome import welcome
from epith_core.ui.widgets.text import show_error
from epith_core.workspace.deletion import finish_deletion
from epith_core.workspace.images.scales import queue_scale_checks
from epith_core.workspace.jobs.worker import workers
from epith_core.workspace.readings.study import has_several_readers


def main() -> None:
    st.set_page_config(page_title="Epith", page_icon="🔬", layout="wide")
    st.html("<style>.stMainBlockContainer { padding: 4.25rem 1.5rem 1rem; }</style>")
    name_box()
    look_again()
    leads = not workspace().is_blind
    agreement = _page("agreement", is_listed=leads and has_several_readers(workspace()))
    models, readers = _page("models", is_listed=leads), _page("readers", is_listed=leads)
    for_leads = [agreement, models, readers]
    images = st.Page("pages/images.py", title="Images", default=True)
    pages = [images, _page("review"), _page("results"), agreement, _page("metrics"), models, _page("export"), readers]
    if visitor := page_visitor():
        reload_when_signed_out(visitor.key)
        pages.append(sign_out_page())
    page = st.navigation(pages, position="top")
    if not reviewer() and page.url_path != SIGN_OUT_PAGE:
        return
    if page in for_leads and not leads:
        st.info("This screen is for the study's leads.")
    else:
        page.run()


def _page(name: str, *, is_listed: bool = True) -> st.Page:
    return st.Page(f"pages/{name}.py", title=name.capitalize(), visibility="visible" if is_listed else "hidden")


def explain(error: Exception) -> bool:
    if isinstance(error, EpithError):
        show_error(error)
    return isinstance(error, EpithError)


@asynccontextmanager
async def lifespan(_app: st.App) -> AsyncIterator[None]:
    preload_in_background()
    try:
        finish_deletion(whole_workspace())
    except EpithError as error:
        print(f"Error: {error}", file=sys.stderr)
    with whole_workspace().database.write_ahead_log(), workers(whole_workspace()):
        queue_scale_checks(whole_workspace())
        with welcome():
            yield


print_any_text()
try:
    guard = Middleware(Guard, access())
except EpithError as error:
    sys.exit(f"Error: {error}")

app = st.App(
    main,
    routes=own_routes(),
    middleware=[guard],
    lifespan=lifespan,
    on_script_error=explain,
    exception_handlers={EpithError: error_response},
)
