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
from epith_core.ui.server.guard.sign_in_pages import SIGN_IN_ROUTE, SIGN_OUT_PAGE, SIGN_OUT_PATH, WATCH_ROUTE
from epith_core.ui.server.guard.sockets import hold_open, while_signed_in
from epith_core.ui.server.links import base_path, route_url

MAX_FORM_BYTES = 16_384
NOT_LOCAL = (
    "This Epith answers only its own computer. "
    "To serve it through a proxy, start it with EPITH_PUBLIC_URL set to its public address."
)
RESPONSE_HEADERS = {
    # Pages can neither be framed by another site nor ask one for anything.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._base_path, self._sign_in_path = base_path(), route_url(SIGN_IN_ROUTE)
        self._watch_path, self._sign_out_path = route_url(WATCH_ROUTE), f"{self._base_path}{SIGN_OUT_PATH}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request, site = HTTPConnection(scope), self._access.site
        refusal = self._refusal(request)
        if scope["type"] == "websocket":
            answer = WebSocketClose(1008) if refusal else self._admit_socket(request)
        else:
            answer = refusal or await self._admit(Request(scope, receive))
        if site is not None and request.headers.get("origin") == site.origin:
            # A proxy may have changed the Host. Streamlit would then ask another host whose the origin is.
            MutableHeaders(scope=scope)["host"] = site.host
        is_https = scope["scheme"] == "https" or (site is not None and site.scheme == "https")

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                _protect(message, is_https)
            await send(message)

        await answer(scope, receive, send_protected)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        is_personal, site = self._access.is_personal, self._access.site
        if is_personal and not sites.is_from_this_computer(request):
            return PlainTextResponse(NOT_LOCAL, 403)
        # A token server with no public address goes by any name; its cookie is sent to only one.
        if (is_personal or site is not None) and not sites.is_addressed_to(request, site):
            return PlainTextResponse(f"Epith is at {site.origin}." if site else NOT_LOCAL, 403)
        if sites.is_from_another_site(request, site):
            return PlainTextResponse("Epith does not answer other sites.", 403)
        return None

    def _admit_socket(self, request: HTTPConnection) -> ASGIApp:
        sign_in, headers = self._access.sign_in, request.headers
        visitor = sign_in.visitor(headers)
        if request.scope["path"] == self._watch_path:
            # A stranger's socket is accepted and closed at once: a page cannot tell a refusal from an outage.
            is_watched = visitor is not None and visitor.key == request.query_params.get("key")
            return while_signed_in(hold_open, lambda: is_watched and sign_in.visitor(headers) == visitor)
        if visitor is None:
            return WebSocketClose(1008)
        return while_signed_in(self._app, lambda: sign_in.visitor(headers) == visitor)

    async def _admit(self, request: Request) -> ASGIApp:
        """What answers a request: the app, or a step of signing in or out."""
        sign_in, path, headers = self._access.sign_in, request.scope["path"], request.headers
        if (request.method, path) == ("POST", self._sign_in_path):
            form = await _read_form(request)
            return sign_in.answer(headers, form.get("token", ""), self._inside(form.get("destination", "")))
        if request.method == "GET":
            if "token" in request.query_params:
                return sign_in.answer(headers, request.query_params["token"], self._destination(request))
            if path == self._sign_out_path:
                signed_out = await sign_in.sign_out(headers)
                signed_out.headers.update({"Cache-Control": "no-store", "Clear-Site-Data": '"cache"'})
                return signed_out
            if path in sign_in.public_routes:
                return sign_in.public_routes[path]
        if sign_in.visitor(headers) is not None:
            return self._app
        if request.method == "GET" and "text/html" in headers.get("accept", ""):
            return sign_in.ask(self._destination(request))
        return JSONResponse({"error": "You are not signed in. Reload the page to sign in."}, 401)

    def _destination(self, request: HTTPConnection) -> str:
        """Where the visitor was going, without the token, which must not stay in the address bar."""
        query = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
        return self._inside(quote(request.scope["path"]) + (f"?{query}" if query else ""))

    def _inside(self, destination: str) -> str:
        """Keep a destination within the app, so that signing in never leads to another site, or out again."""
        is_inside = re.fullmatch(rf"{re.escape(self._base_path)}/(?![/\\])[!-~]*", destination)
        steps = (self._sign_in_path, self._sign_out_path, f"{self._base_path}/{SIGN_OUT_PAGE}")
        return destination if is_inside and not destination.startswith(steps) else f"{self._base_path}/"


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
    if headers.get("content-type", "").startswith("text/html"):
        # A stored page would outlast its sign-in, and hide the sign-in screen.
        headers["Cache-Control"] = "no-store"
    elif message["status"] != 304:  # Its headers would replace those that the browser has stored.
        headers.setdefault("Cache-Control", "private")
