"""Reading the viewer's requests, and answering them in JSON."""

from dataclasses import replace
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from epith_core.errors import InputError
from epith_core.ui.context import request_reviewer
from epith_core.workspace.review.scene import Shown

MAX_BODY_BYTES = 4_000_000
UNCACHED = {"Cache-Control": "no-store"}


def decode[Message](text: str | bytes, kind: type[Message] | Any) -> Message:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"The viewer sent something that Epith cannot use: {error}.") from error


async def read_body(request: Request) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise InputError("This stroke is too long. Draw it in parts.")
    return bytes(body)


def vouched_for(request: Request, shown: Shown) -> Shown:
    """The reviewer that a browser names is only a claim."""
    return replace(shown, reviewer=request_reviewer(request, shown.reviewer))


def json_response(content: object, status_code: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status_code, UNCACHED, "application/json")
