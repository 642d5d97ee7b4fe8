"""Keeps other web sites out: every request's Host and Origin must be the app's own."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            origin = urlsplit(headers.get("origin", f"//{host}")).netloc
            if urlsplit(f"//{host}").hostname not in LOOPBACK_NAMES or origin != host:
                await PlainTextResponse("Epith does not answer other sites.", 403)(scope, receive, send)
                return
        await self.app(scope, receive, send)
