"""Saying where the app is, and opening it for the person who started it."""

import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape
from pathlib import Path

import click
import streamlit as st

from epith_core.ui.context import access, workspace
from epith_core.ui.server.guard.sign_in import TokenSignIn
from epith_core.ui.server.links import base_path

SECONDS_TO_OPEN = 120


@contextmanager
def welcome() -> Iterator[None]:
    sign_in, site = access().sign_in, access().site
    link = f"{site.origin if site else _own_origin()}{base_path()}/"
    link += f"?token={sign_in.token}" if isinstance(sign_in, TokenSignIn) else ""
    click.echo(f"Epith is at {link}\nIts workspace is {workspace().home}")
    if not access().is_personal and link.startswith("http:"):
        click.echo("This connection is not encrypted. For patient images, put a TLS proxy in front of it.")
    stopping = threading.Event()
    if access().is_personal and not st.get_option("server.headless"):
        threading.Thread(target=open_privately, args=(link, stopping)).start()
    try:
        yield
    finally:
        stopping.set()


def open_privately(link: str, stopping: threading.Event) -> None:
    """Open a link through a short-lived private file: other accounts can read a browser's command line."""
    # Ubuntu's browsers may read neither hidden folders, where the workspace is, nor the temporary one.
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="epith-opening-", dir=Path.home()) as folder:
        page, address = Path(folder, "epith.html"), escape(link)
        page.touch(0o600)
        refresh = f'<meta http-equiv="refresh" content="0;url={address}">'
        page.write_text(f'<!doctype html><title>Epith</title>{refresh}<a href="{address}">Open Epith</a>', "utf-8")
        threading.Thread(target=_launch, args=(page.as_uri(),), daemon=True).start()
        stopping.wait(SECONDS_TO_OPEN)


def _launch(url: str) -> None:
    if click.launch(url) != 0:  # A Linux desktop may have no xdg-open.
        webbrowser.open(url)


def _own_origin() -> str:
    address = st.get_option("server.address")
    if address in (None, "", "0.0.0.0", "::"):
        address = socket.gethostname()
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{f'[{address}]' if ':' in address else address}:{st.get_option('server.port')}"
