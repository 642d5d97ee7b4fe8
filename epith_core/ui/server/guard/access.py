"""Deciding, from the address and the settings, whether and how people sign in."""

import os
import secrets
from dataclasses import dataclass

import streamlit as st
from streamlit import auth_util
from streamlit.errors import StreamlitAuthError, StreamlitSecretNotFoundError

from epith_core.errors import InputError
from epith_core.ui.server.guard.sign_in import ProviderSignIn, SignIn, TokenSignIn, allowed_users
from epith_core.ui.server.guard.sites import Site, is_loopback
from epith_core.workspace.home import TOKEN_FILE, Workspace

MIN_SECRET_LENGTH = 32


@dataclass(frozen=True)
class Access:
    sign_in: SignIn | None
    """How visitors sign in; None on one's own computer, where nobody does."""
    site: Site | None = None
    """The public address, where one is set."""


def choose_access(workspace: Workspace, listening_address: str | None) -> Access:
    public_url = os.environ.get("EPITH_PUBLIC_URL")
    if _has_provider():
        return Access(ProviderSignIn(), _provider_site(public_url))
    if public_url or not is_loopback(listening_address):
        return Access(TokenSignIn(_access_token(workspace)), Site.of(public_url) if public_url else None)
    return Access(None)


def _access_token(workspace: Workspace) -> str:
    """Read or make the token. It outlasts a restart, so that open pages can still send their strokes."""
    path = workspace.home / TOKEN_FILE
    if not path.exists():
        workspace.save_file(path, secrets.token_hex(24).encode(), mode=0o600)
    token = path.read_text(encoding="utf-8").strip()
    if len(token) < MIN_SECRET_LENGTH:
        raise InputError(f"The access token in {path} is too short to be safe. Delete the file to get a new one.")
    return token


def _has_provider() -> bool:
    try:
        return "auth" in st.secrets or "epith" in st.secrets
    except StreamlitSecretNotFoundError as error:
        if error.error_id == "no-secrets-found":
            return False
        raise InputError(f"secrets.toml could not be read. {error}") from error


def _provider_site(public_url: str | None) -> Site:
    """The public address in the provider's settings. A mistake in them stops the server from starting."""
    if not auth_util.is_authlib_installed():
        raise InputError('Signing in at a provider needs Authlib: in Epith’s folder, run pip install ".[oidc]".')
    try:
        auth_util.validate_auth_credentials("default")
    except StreamlitAuthError as error:
        raise InputError(" ".join(str(error).split())) from error
    if len(auth_util.get_signing_secret()) < MIN_SECRET_LENGTH:
        raise InputError(f"cookie_secret in secrets.toml must have at least {MIN_SECRET_LENGTH} random characters.")
    if not allowed_users():
        raise InputError(
            'secrets.toml must say who may sign in: under [epith], allowed_users = ["ADDRESS", "@DOMAIN"].'
        )
    site = Site.of(auth_util.get_origin_from_redirect_uri() or "redirect_uri")
    if public_url and Site.of(public_url) != site:
        raise InputError(f"EPITH_PUBLIC_URL is {public_url}, but redirect_uri in secrets.toml is at {site.origin}.")
    return site
