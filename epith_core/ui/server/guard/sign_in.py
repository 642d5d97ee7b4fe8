"""The two ways to sign in: with the workspace's access token, or at an OpenID Connect provider."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import streamlit as st
from itsdangerous import BadSignature, TimestampSigner
from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response
from streamlit.user_info import generate_login_redirect_url
from streamlit.web.server.starlette.starlette_server_config import AUTH_COOKIE_MAX_AGE_SECONDS, USER_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from epith_core.ui.server.guard.sign_in_pages import provider_screen, token_screen
from epith_core.ui.server.links import base_path

RETURN_COOKIE = "epith-return"
RETURN_SECONDS = 600


@dataclass(frozen=True)
class Visitor:
    """Someone who is signed in."""

    key: str
    """Tells browsers, or accounts, apart."""
    name: str | None = None
    """The one that their provider vouches for."""


class SignIn(Protocol):
    public_paths: tuple[str, ...]
    """Streamlit's routes that a visitor passes on the way in."""

    def visitor(self, headers: Mapping[str, str]) -> Visitor | None: ...

    def ask(self, headers: Mapping[str, str], destination: str) -> Response:
        """The screen for someone who is not signed in. Its form leads to `answer`."""

    def answer(self, headers: Mapping[str, str], token: str, destination: str) -> Response: ...

    def forget(self) -> Response | None:
        """The response that signs a browser out; None leaves that to Streamlit."""


class TokenSignIn:
    public_paths: tuple[str, ...] = ()

    def __init__(self, token: str) -> None:
        self.token = token
        # A new token thereby signs everyone out.
        self._signer = TimestampSigner(token, salt="browser", digest_method=hashlib.sha256)
        # Browsers share cookies between a host's ports, and each port may be another workspace.
        self._cookie = f"epith-{hashlib.sha256(token.encode()).hexdigest()[:4]}"

    def visitor(self, headers: Mapping[str, str]) -> Visitor | None:
        if self._matches(headers.get("authorization", "").rpartition(" ")[2]):
            return Visitor("script")
        try:
            return Visitor(
                self._signer.unsign(_cookies(headers).get(self._cookie, ""), AUTH_COOKIE_MAX_AGE_SECONDS).decode()
            )
        except BadSignature:
            return None

    def ask(self, headers: Mapping[str, str], destination: str) -> Response:
        return token_screen(destination)

    def answer(self, headers: Mapping[str, str], token: str, destination: str) -> Response:
        if not self._matches(token.strip()):
            return token_screen(destination, "That is not this server’s access token.")
        # A browser that uses the link again keeps its key, and with it the reviewer's name.
        visitor = self.visitor(headers) or Visitor(secrets.token_hex(16))
        response = RedirectResponse(destination, 303)
        _set_cookie(response, self._cookie, self._signer.sign(visitor.key).decode(), AUTH_COOKIE_MAX_AGE_SECONDS)
        return response

    def forget(self) -> Response:
        response = RedirectResponse(f"{base_path()}/", 303)
        _set_cookie(response, self._cookie, "", 0)
        return response

    def _matches(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.token.encode())


class ProviderSignIn:
    """The routes and the cookie of `st.login`, which itself would need the websocket open to strangers."""

    public_paths: tuple[str, ...] = ("/auth/login", "/auth/logout", "/oauth2callback")

    def visitor(self, headers: Mapping[str, str]) -> Visitor | None:
        claims = _claims(headers)
        # The address, not the name: names repeat, and people can edit their own.
        email = str(claims.get("email", "")).lower()
        is_verified = str(claims.get("email_verified", True)).lower() == "true"
        is_allowed = "@" in email and not allowed_users().isdisjoint({email, f"@{email.rpartition('@')[2]}"})
        return Visitor(email, email) if is_verified and is_allowed else None

    def ask(self, headers: Mapping[str, str], destination: str) -> Response:
        claims = _claims(headers)
        return provider_screen(destination, str(claims.get("email", "This account")) if claims else None)

    def answer(self, headers: Mapping[str, str], token: str, destination: str) -> Response:
        response = RedirectResponse(generate_login_redirect_url("default"), 303)
        # Streamlit always comes back to the first page.
        _set_cookie(response, RETURN_COOKIE, destination, RETURN_SECONDS)
        return response

    def forget(self) -> None:
        return None


def allowed_users() -> set[str]:
    """Addresses and @domains. Streamlit reloads its secrets when they change, so this needs no restart."""
    listed = st.secrets.get("epith", {}).get("allowed_users")
    return {str(entry).strip().lower() for entry in listed} if isinstance(listed, list) else set()


def return_to(destination: str) -> Response:
    response = RedirectResponse(destination, 303)
    _set_cookie(response, RETURN_COOKIE, "", 0)
    return response


def _claims(headers: Mapping[str, str]) -> dict[str, object]:
    claims: dict[str, object] = json.loads(_get_signed_cookie_with_chunks(_cookies(headers), USER_COOKIE_NAME) or "{}")
    return claims


def _cookies(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in cookie_parser(headers.get("cookie", "")).items() if value.isascii()}


def _set_cookie(response: Response, name: str, value: str, seconds: int) -> None:
    response.set_cookie(name, value, max_age=seconds, path=base_path() or "/", httponly=True, samesite="lax")
