"""The sign-ins that are in force. Each is a file on the server, so ending one ends every copy of its cookie."""

import hmac
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from starlette.requests import cookie_parser
from starlette.responses import Response

from epith_core.ui.server.links import base_path
from epith_core.workspace.home import SIGN_INS_FOLDER, Workspace, storage_errors

LIFETIME_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Visitor:
    """Someone who is signed in."""

    key: str
    """Tells sign-ins apart. It is no secret."""
    name: str | None = None
    """The one that their provider vouches for."""


class SignIns:
    def __init__(self, workspace: Workspace, secret: str) -> None:
        """A new secret signs everyone out."""
        self._folder, self._secret = workspace.home / SIGN_INS_FOLDER, secret
        self._folder.mkdir(mode=0o700, exist_ok=True)
        # Browsers share cookies between a host's ports, and each port may be another workspace.
        self._cookie = f"epith-{self._digest('cookie')[:8]}"

    def begin(self, response: Response, note: str = "") -> None:
        """Sign in the browser that gets this response. With no note, it works on a full disk too."""
        self._forget_expired()
        value = secrets.token_hex(24)
        with storage_errors():
            (self._folder / self._digest(value)).write_text(note, encoding="utf-8")
        self._set_cookie(response, value, LIFETIME_SECONDS)

    def key(self, headers: Mapping[str, str]) -> str:
        return self._digest(cookie_parser(headers.get("cookie", "")).get(self._cookie, ""))

    def note(self, headers: Mapping[str, str]) -> str | None:
        """What this browser's sign-in began with; None if it has none."""
        file = self._folder / self.key(headers)
        with suppress(OSError):
            if time.time() - file.stat().st_mtime < LIFETIME_SECONDS:
                return file.read_text(encoding="utf-8")
        return None

    def end(self, headers: Mapping[str, str]) -> None:
        (self._folder / self.key(headers)).unlink(missing_ok=True)

    def clear_cookie(self, response: Response) -> None:
        self._set_cookie(response, "", 0)

    def _forget_expired(self) -> None:
        for file in self._folder.iterdir():
            with suppress(OSError):
                if time.time() - file.stat().st_mtime >= LIFETIME_SECONDS:
                    file.unlink()

    def _digest(self, text: str) -> str:
        return hmac.new(self._secret.encode(), text.encode(), "sha256").hexdigest()[:32]

    def _set_cookie(self, response: Response, value: str, seconds: int) -> None:
        response.set_cookie(self._cookie, value, seconds, path=base_path() or "/", httponly=True, samesite="lax")
