"""Making the server's small answers leave at once."""

import gc
import socket
from contextlib import suppress


def send_without_delay(port: int) -> None:
    """Turn Nagle's algorithm off on the listening socket, from which connections inherit the setting.

    asyncio does so only for sockets that name their protocol, and Streamlit's does not. The body of every tile and
    saved stroke would then wait some 40 ms behind its headers. Streamlit does not hand the socket over, so find it.
    """
    for candidate in gc.get_objects():
        if type(candidate) is socket.socket and candidate.family in (socket.AF_INET, socket.AF_INET6):
            with suppress(OSError):  # It is closed already.
                if candidate.getsockname()[1] == port:
                    candidate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
