"""Epith's entry point: `streamlit run app.py`."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.middleware import Middleware

from epith_core.errors import EpithError
from epith_core.ui.context import access, ask_for_name, page_visitor, reviewer, workspace
from epith_core.ui.server.guard.middleware import Guard
from epith_core.ui.server.guard.sign_in_pages import SIGN_OUT_PAGE
from epith_core.ui.server.own_routes import error_response, own_routes
from epith_core.ui.server.preload import preload_in_background
from epith_core.ui.server.signing_out import reload_when_signed_out, sign_out_page
from epith_core.ui.server.welcome import welcome
from epith_core.ui.widgets.text import show_error
from epith_core.workspace.images.scales import queue_scale_checks
from epith_core.workspace.jobs.worker import workers


def main() -> None:
    st.set_page_config(page_title="Epith", page_icon="🔬", layout="wide")
    st.html("<style>.stMainBlockContainer { padding: 4.25rem 1.5rem 1rem; }</style>")
    pages = [
        st.Page("pages/images.py", title="Images", default=True),
        st.Page("pages/review.py", title="Review"),
        st.Page("pages/metrics.py", title="Metrics"),
        st.Page("pages/models.py", title="Models"),
        st.Page("pages/export.py", title="Export"),
    ]
    if visitor := page_visitor():
        reload_when_signed_out(visitor.key)
        pages.append(sign_out_page())
    page = st.navigation(pages, position="top")
    if reviewer() or page.url_path == SIGN_OUT_PAGE:
        page.run()
    else:
        ask_for_name()


def explain(error: Exception) -> bool:
    if isinstance(error, EpithError):
        show_error(error)
    return isinstance(error, EpithError)


@asynccontextmanager
async def lifespan(_app: st.App) -> AsyncIterator[None]:
    preload_in_background()
    with workspace().database.write_ahead_log(), workers(workspace()):
        queue_scale_checks(workspace())
        with welcome():
            yield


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
