"""Deciding, from the address and the settings, how people sign in."""

import os
import secrets
from dataclasses import dataclass

from epith_core.errors import InputError
from epith_core.ui.server.guard.provider_settings import MIN_SECRET_LENGTH, ProviderSettings, provider_settings
from epith_core.ui.server.guard.sign_in import SignIn, TokenSignIn
from epith_core.ui.server.guard.sign_ins import SignIns
from epith_core.ui.server.guard.sites import Site, is_loopback
from epith_core.workspace.home import TOKEN_FILE, Workspace

OWNERS_HINT = "Open the link that Epith printed when it started, or paste the token from its end."
VISITORS_HINT = "Whoever runs this server has its access token."


@dataclass(frozen=True)
class Access:
    sign_in: SignIn
    site: Site | None = None
    """The public address, where one is set."""
    is_personal: bool = False
    """The app answers only its own computer, and whoever has the token is the person who started it."""


def choose_access(workspace: Workspace, listening_address: str | None) -> Access:
    public_url = os.environ.get("EPITH_PUBLIC_URL")
    if settings := provider_settings():
        return _provider_access(workspace, settings, public_url)
    token, is_personal = _access_token(workspace), not public_url and is_loopback(listening_address)
    sign_in = TokenSignIn(token, SignIns(workspace, token), OWNERS_HINT if is_personal else VISITORS_HINT)
    return Access(sign_in, Site.of(public_url) if public_url else None, is_personal)


def _access_token(workspace: Workspace) -> str:
    """Read or make the token. It outlasts a restart, so that open pages can still send their strokes."""
    path = workspace.home / TOKEN_FILE
    if not path.exists():
        workspace.save_file(path, secrets.token_hex(24).encode(), mode=0o600)
    token = path.read_text(encoding="utf-8").strip()
    if len(token) < MIN_SECRET_LENGTH:
        raise InputError(f"The access token in {path} is too short to be safe. Delete the file to get a new one.")
    return token


def _provider_access(workspace: Workspace, settings: ProviderSettings, public_url: str | None) -> Access:
    try:
        from epith_core.ui.server.guard.provider import ProviderSignIn
    except ImportError as error:
        advice = 'in Epith’s folder, run pip install ".[oidc]"'
        raise InputError(f"Signing in at a provider needs Authlib: {advice}.") from error
    site = Site.of(settings.redirect_uri)
    if public_url and Site.of(public_url) != site:
        raise InputError(f"EPITH_PUBLIC_URL is {public_url}, but redirect_uri in secrets.toml is at {site.origin}.")
    return Access(ProviderSignIn(settings, SignIns(workspace, settings.cookie_secret)), site)
