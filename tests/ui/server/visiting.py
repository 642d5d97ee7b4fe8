"""Requests to a test server, with any headers."""

import socket
from contextlib import contextmanager

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

PAGE = {"Accept": "text/html"}
THUMBNAIL = "/epith/images/1/thumbnail.jpg"


def client_of(server, **options):
    return httpx.Client(base_url=server.url, trust_env=False, timeout=60, **options)


def statuses(server, routes, headers):
    with client_of(server, headers=headers) as client:
        return {
            (method, path): websocket_status(server, headers, path)
            if method == "WEBSOCKET"
            else client.request(method, path).status_code
            for method, path in routes
        }


def turned_away(routes):
    """What `statuses` gives a stranger."""
    return {route: 403 if route[0] == "WEBSOCKET" else 401 for route in routes} | {("GET", "/auth/logout"): 303}


@contextmanager
def websocket(server, headers, path="/_stcore/stream"):
    headers, url = dict(headers), httpx.URL(server.url + path)
    # The address only supplies the Host header: the socket is already connected to loopback.
    address = f"ws://{headers.pop('Host', url.netloc.decode())}{url.path}"
    with (
        socket.create_connection(("127.0.0.1", server.port)) as connection,
        connect(address, sock=connection, additional_headers=headers, proxy=None, open_timeout=60) as opened,
    ):
        yield opened


def websocket_status(server, headers, path="/_stcore/stream"):
    try:
        with websocket(server, headers, path) as opened:
            return opened.response.status_code
    except InvalidStatus as refusal:
        return refusal.response.status_code


def check_that_signing_out_ends_a_copied_cookie(server, headers):
    with client_of(server, headers=headers) as client, websocket(server, headers) as opened:
        assert client.get(THUMBNAIL).status_code == 200
        signed_out = client.get("/auth/logout")
        with pytest.raises(ConnectionClosed, match="4401"):
            opened.recv(60)
    assert statuses(server, [("GET", THUMBNAIL)], headers) == {("GET", THUMBNAIL): 401}
    assert websocket_status(server, headers) == 403
    return signed_out


def cookie_header(client):
    return {"Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in client.cookies.jar)}
