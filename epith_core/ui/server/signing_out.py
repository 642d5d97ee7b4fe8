"""Signing out, as the pages do it and meet it."""

import json

import streamlit as st

from epith_core.ui.server.guard.sign_in_pages import SIGN_OUT_PAGE, SIGN_OUT_PATH, WATCH_ROUTE
from epith_core.ui.server.guard.sockets import SIGNED_OUT_CODE
from epith_core.ui.server.links import base_path, route_url

WATCH = """
window.epithWatch ??= (function watch() {
  const socket = new WebSocket(location.origin.replace("http", "ws") + %s);
  socket.onclose = ({ code }) => (code === %d ? window.epithLeaving || location.reload() : setTimeout(watch, 1000));
  return true;
})();
"""


def sign_out_page() -> st.Page:
    return st.Page(_sign_out, title="Sign out", url_path=SIGN_OUT_PAGE)


def reload_when_signed_out(sign_in_key: str) -> None:
    """A tab whose sign-in has ended shows the sign-in screen in place of the images."""
    _run(WATCH % (json.dumps(route_url(f"{WATCH_ROUTE}?key={sign_in_key}")), SIGNED_OUT_CODE))


def _sign_out() -> None:
    # Replacing this page in the history keeps the Back button from signing out again.
    _run(f"window.epithLeaving = true; location.replace({json.dumps(base_path() + SIGN_OUT_PATH)});")


def _run(script: str) -> None:
    hidden = "<style>.stElementContainer:has(> .stHtml > script) { display: none; }</style>"
    st.html(f"<script>{script}</script>{hidden}", unsafe_allow_javascript=True)
