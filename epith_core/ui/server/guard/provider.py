"""Signing in at an OpenID Connect provider, through Authlib."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import request_response
from starlette.types import ASGIApp

from epith_core.ui.server.guard.provider_settings import ProviderSettings, is_allowed
from epith_core.ui.server.guard.sign_in_pages import provider_screen
from epith_core.ui.server.guard.sign_ins import SignIns, Visitor
from epith_core.ui.server.links import base_path

SECONDS_TO_SIGN_IN = 1800
CLIENT_DEFAULTS = {"scope": "openid email profile", "prompt": "select_account", "code_challenge_method": "S256"}
# An answer that is not JSON raises ValueError, and metadata that lacks an endpoint raises RuntimeError.
PROVIDER_FAILURES = (AuthlibBaseError, httpx2.HTTPError, ValueError, RuntimeError)


class ProviderSignIn:
    """A sign-in's note has two lines: the address, and the ID token with which the provider ends its own side."""

    def __init__(self, settings: ProviderSettings, sign_ins: SignIns) -> None:
        self._settings, self._sign_ins, self._home = settings, sign_ins, f"{base_path()}/"
        self._client = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            server_metadata_url=settings.server_metadata_url,
            client_kwargs=CLIENT_DEFAULTS | settings.client_kwargs,
        )
        self.public_routes: Mapping[str, ASGIApp] = {urlsplit(settings.redirect_uri).path: self._step(self._come_back)}

    def visitor(self, headers: Mapping[str, str]) -> Visitor | None:
        email = (self._sign_ins.note(headers) or "").partition("\n")[0]
        return Visitor(self._sign_ins.key(headers), email) if is_allowed(email) else None

    def ask(self, destination: str) -> Response:
        return provider_screen(destination)

    def answer(self, headers: Mapping[str, str], token: str, destination: str) -> ASGIApp:
        return self._step(partial(self._set_out, destination))

    async def sign_out(self, headers: Mapping[str, str]) -> Response:
        id_token = (self._sign_ins.note(headers) or "").rpartition("\n")[2]
        self._sign_ins.end(headers)
        response = RedirectResponse(await self._sign_out_url(id_token) if id_token else self._home, 303)
        self._sign_ins.clear_cookie(response)
        return response

    def _step(self, handler: Callable[[Request], Awaitable[Response]]) -> ASGIApp:
        """Authlib keeps a sign-in's state in the request's session, while the visitor is at the provider."""
        return SessionMiddleware(
            request_response(handler),
            self._settings.cookie_secret,
            session_cookie="epith-signing-in",
            max_age=SECONDS_TO_SIGN_IN,
            path=base_path() or "/",
        )

    async def _set_out(self, destination: str, request: Request) -> Response:
        request.session["destination"] = destination
        try:
            response: Response = await self._client.authorize_redirect(request, self._settings.redirect_uri)
        except PROVIDER_FAILURES as error:
            return provider_screen(destination, f"The sign-in service could not be reached: {error}")
        return response

    async def _come_back(self, request: Request) -> Response:
        if request.query_params.keys().isdisjoint({"code", "error"}):
            return RedirectResponse(self._home, 303)  # The provider comes back here after signing out too.
        destination = request.session.pop("destination", self._home)
        try:
            token = await self._client.authorize_access_token(request)
        except PROVIDER_FAILURES as error:
            return provider_screen(destination, f"Signing in did not succeed: {error}")
        claims = token.get("userinfo") or {}
        # The address, not the name: names repeat, and people can edit their own.
        email = "".join(str(claims.get("email", "")).lower().splitlines())
        if str(claims.get("email_verified", True)).lower() != "true" or not is_allowed(email):
            problem = (
                f"{email or 'This account'} is not among the verified addresses that may use this server. "
                "Ask whoever runs it to add you, or sign in with another account."
            )
            return provider_screen(destination, problem, 403)
        response = RedirectResponse(destination, 303)
        self._sign_ins.end(request.headers)
        self._sign_ins.begin(response, f"{email}\n{token['id_token']}")
        return response

    async def _sign_out_url(self, id_token: str) -> str:
        """Where the provider signs the account out too, if it offers that. Else the next person would get in as it."""
        try:
            endpoint = urlsplit(str((await self._client.load_server_metadata())["end_session_endpoint"]))
        except (KeyError, *PROVIDER_FAILURES):
            return self._home
        query = {
            "client_id": self._settings.client_id,
            "post_logout_redirect_uri": self._settings.redirect_uri,
            "id_token_hint": id_token,
        }
        own = dict(self._settings.logout_params)
        for name, value in query.items():
            own = {key: text.replace(f"{{{name}}}", value) for key, text in own.items()}
        merged = dict(parse_qsl(endpoint.query)) | query | own
        return endpoint._replace(query=urlencode({key: text for key, text in merged.items() if text})).geturl()
