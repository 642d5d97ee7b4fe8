"""Requests to a test server, with any headers."""

import socket

import httpx
from websockets.exceptions import InvalidStatus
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


def websocket_status(server, headers, path="/_stcore/stream"):
    headers, url = dict(headers), httpx.URL(server.url + path)
    # The address only supplies the Host header: the socket is already connected to loopback.
    address = f"ws://{headers.pop('Host', url.netloc.decode())}{url.path}"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        try:
            with connect(address, sock=connection, additional_headers=headers, proxy=None, open_timeout=60) as opened:
                return opened.response.status_code
        except InvalidStatus as refusal:
            return refusal.response.status_code


def cookie_header(client):
    return {"Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in client.cookies.jar)}
