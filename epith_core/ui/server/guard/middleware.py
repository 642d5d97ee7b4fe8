"""The one guard, in front of every route and the websocket: Streamlit's as well as the app's own."""

import re
from urllib.parse import parse_qsl, quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from epith_core.ui.server.guard import sites
from epith_core.ui.server.guard.access import Access
from epith_core.ui.server.guard.sign_in import RETURN_COOKIE, SignIn, return_to
from epith_core.ui.server.guard.sign_in_pages import SIGN_IN_ROUTE
from epith_core.ui.server.links import base_path, route_url

MAX_FORM_BYTES = 16_384
NOT_LOCAL = (
    "This Epith has no sign-in, so it answers only its own computer. "
    "To serve it through a proxy, start it with EPITH_PUBLIC_URL set to its public address."
)
RESPONSE_HEADERS = {
    # Pages can neither be framed by another site nor ask one for anything.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._base_path, self._sign_in_path = base_path(), route_url(SIGN_IN_ROUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request, site = HTTPConnection(scope), self._access.site
        own_answer = self._refusal(request)
        if own_answer is None and self._access.sign_in is not None:
            own_answer = await self._admit(self._access.sign_in, request, receive)
        if own_answer is not None and scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
            return
        if site is not None and request.headers.get("origin") == site.origin:
            # A proxy may have changed the Host. Streamlit would then ask another host whose the origin is.
            MutableHeaders(scope=scope)["host"] = site.host
        is_https = scope["scheme"] == "https" or (site is not None and site.scheme == "https")

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                _protect(message, is_https)
            await send(message)

        await (own_answer or self._app)(scope, receive, send_protected)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        sign_in, site = self._access.sign_in, self._access.site
        if sign_in is None and not sites.is_from_this_computer(request):
            return PlainTextResponse(NOT_LOCAL, 403)
        # A token server with no public address goes by any name; its cookie is sent to only one.
        if (sign_in is None or site is not None) and not sites.is_addressed_to(request, site):
            return PlainTextResponse(f"Epith is at {site.origin}." if site else NOT_LOCAL, 403)
        if sites.is_from_another_site(request, site):
            return PlainTextResponse("Epith does not answer other sites.", 403)
        return None

    async def _admit(self, sign_in: SignIn, request: HTTPConnection, receive: Receive) -> Response | None:
        """The response that turns a request away, or None to let it through to the app."""
        path, method, headers = request.scope["path"], request.scope.get("method"), request.headers
        if (method, path) == ("POST", self._sign_in_path):
            form = await _read_form(Request(request.scope, receive))
            return sign_in.answer(headers, form.get("token", ""), self._inside(form.get("destination", "")))
        if method == "GET":
            if "token" in request.query_params:
                return sign_in.answer(headers, request.query_params["token"], self._destination(request))
            if path == f"{self._base_path}/auth/logout" and (signed_out := sign_in.forget()):
                return signed_out
            if path in (f"{self._base_path}{public}" for public in sign_in.public_paths):
                return None
        is_page = method == "GET" and "text/html" in headers.get("accept", "")
        if sign_in.visitor(headers) is None:
            error = JSONResponse({"error": "You are not signed in. Reload the page to sign in."}, 401)
            return sign_in.ask(headers, self._destination(request)) if is_page else error
        if is_page and RETURN_COOKIE in request.cookies:
            return return_to(self._inside(request.cookies[RETURN_COOKIE]))
        return None

    def _destination(self, request: HTTPConnection) -> str:
        """Where the visitor was going, without the token, which must not stay in the address bar."""
        query = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
        return self._inside(quote(request.scope["path"]) + (f"?{query}" if query else ""))

    def _inside(self, destination: str) -> str:
        """Keep a destination within the app, so that signing in never leads to another site."""
        is_inside = re.fullmatch(rf"{re.escape(self._base_path)}/(?![/\\])[!-~]*", destination)
        return destination if is_inside and destination != self._sign_in_path else f"{self._base_path}/"


async def _read_form(request: Request) -> dict[str, str]:
    body = b""
    async for part in request.stream():
        body += part
        if len(body) > MAX_FORM_BYTES:
            return {}
    return dict(parse_qsl(body.decode("latin-1")))


def _protect(message: Message, is_https: bool) -> None:
    if is_https:
        # Streamlit cannot tell that a proxy speaks HTTPS for it.
        message["headers"] = [
            (name, value + b"; Secure" if name == b"set-cookie" else value) for name, value in message["headers"]
        ]
    headers = MutableHeaders(scope=message)
    for name, value in RESPONSE_HEADERS.items():
        headers.setdefault(name, value)
