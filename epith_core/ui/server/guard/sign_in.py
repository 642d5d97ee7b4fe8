"""What a way of signing in must do, and the usual way: with the workspace's access token."""

import secrets
from collections.abc import Mapping
from typing import Protocol

from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp

from epith_core.ui.server.guard.sign_in_pages import token_screen
from epith_core.ui.server.guard.sign_ins import SignIns, Visitor
from epith_core.ui.server.links import base_path


class SignIn(Protocol):
    public_routes: Mapping[str, ASGIApp]
    """What a visitor passes on the way in, by path."""

    def visitor(self, headers: Mapping[str, str]) -> Visitor | None: ...

    def ask(self, destination: str) -> Response:
        """The screen for someone who is not signed in. Its form leads to `answer`."""

    def answer(self, headers: Mapping[str, str], token: str, destination: str) -> ASGIApp: ...

    async def sign_out(self, headers: Mapping[str, str]) -> Response: ...


class TokenSignIn:
    def __init__(self, token: str, sign_ins: SignIns, hint: str) -> None:
        """The hint tells a visitor where to get the token."""
        self.token, self._sign_ins, self._hint = token, sign_ins, hint
        self.public_routes: Mapping[str, ASGIApp] = {}

    def visitor(self, headers: Mapping[str, str]) -> Visitor | None:
        if self._matches(headers.get("authorization", "").rpartition(" ")[2]):
            return Visitor("script")
        return None if self._sign_ins.note(headers) is None else Visitor(self._sign_ins.key(headers))

    def ask(self, destination: str) -> Response:
        return token_screen(destination, self._hint)

    def answer(self, headers: Mapping[str, str], token: str, destination: str) -> Response:
        if not self._matches(token.strip()):
            return token_screen(destination, self._hint, "That is not this server’s access token.")
        response = RedirectResponse(destination, 303)
        # A browser that uses the link again keeps its sign-in, and with it the reviewer's name.
        if self._sign_ins.note(headers) is None:
            self._sign_ins.begin(response)
        return response

    async def sign_out(self, headers: Mapping[str, str]) -> Response:
        self._sign_ins.end(headers)
        response = RedirectResponse(f"{base_path()}/", 303)
        self._sign_ins.clear_cookie(response)
        return response

    def _matches(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self.token.encode())
