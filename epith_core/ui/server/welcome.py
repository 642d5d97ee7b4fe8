"""Saying where the app is, once it has started."""

import socket

import click
import streamlit as st

from epith_core.ui.context import access, workspace
from epith_core.ui.server.guard.sign_in import TokenSignIn
from epith_core.ui.server.links import base_path


def welcome() -> None:
    sign_in, site = access().sign_in, access().site
    url = f"{site.origin if site else _own_origin()}{base_path()}/"
    token_query = f"?token={sign_in.token}" if isinstance(sign_in, TokenSignIn) else ""
    click.echo(f"Epith is at {url}{token_query}\nIts workspace is {workspace().home}")
    if sign_in and url.startswith("http:"):
        click.echo("This connection is not encrypted. For patient images, put a TLS proxy in front of it.")
    if sign_in is None and not st.get_option("server.headless"):
        click.launch(url)


def _own_origin() -> str:
    address = st.get_option("server.address")
    if address in (None, "", "0.0.0.0", "::"):
        address = socket.gethostname()
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{f'[{address}]' if ':' in address else address}:{st.get_option('server.port')}"
