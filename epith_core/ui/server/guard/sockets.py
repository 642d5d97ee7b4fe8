"""Websockets that last only as long as the sign-in which opened them."""

import asyncio
from collections.abc import Callable

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket

SIGNED_OUT_CODE = 4401
CHECK_SECONDS = 0.2


def while_signed_in(app: ASGIApp, is_signed_in: Callable[[], bool]) -> ASGIApp:
    """No message passes once the sign-in has ended, and the socket is closed with `SIGNED_OUT_CODE`."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_accepted = is_closed = False

        async def send_while_open(message: Message) -> None:
            nonlocal is_accepted
            is_accepted = True
            if not is_closed:
                await send(message)

        async def receive_while_signed_in() -> Message:
            nonlocal is_closed
            if not is_accepted:
                return await receive()
            coming = asyncio.ensure_future(receive())
            try:
                while not is_closed:
                    await asyncio.wait([coming], timeout=CHECK_SECONDS)
                    has_left = coming.done() and coming.result()["type"] == "websocket.disconnect"
                    if not has_left and not is_signed_in():
                        is_closed = True
                        await send({"type": "websocket.close", "code": SIGNED_OUT_CODE})
                    elif coming.done():
                        return coming.result()
            finally:
                coming.cancel()
            return {"type": "websocket.disconnect", "code": SIGNED_OUT_CODE}

        await app(scope, receive_while_signed_in, send_while_open)

    return guarded


async def hold_open(scope: Scope, receive: Receive, send: Send) -> None:
    """A socket that carries nothing. A page learns from its closing that the sign-in has ended."""
    socket = WebSocket(scope, receive, send)
    await socket.accept()
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
