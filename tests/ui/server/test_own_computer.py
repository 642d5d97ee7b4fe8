"""On loopback the app answers only its own computer, and there only whoever has the token."""

import os
import socket
import threading
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click
import pytest

from epith_core.ui.server.welcome import open_privately
from tests.ui.server.servers import personal_server
from tests.ui.server.visiting import PAGE, THUMBNAIL, client_of, statuses, turned_away, websocket_status


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with personal_server(tmp_path_factory.mktemp("open")) as running:
        yield running


def test_another_account_gets_nothing_without_the_printed_link(server, routes):
    assert statuses(server, routes, {}) == turned_away(routes)
    assert server.link in server.log.read_text()


def test_the_browser_is_opened_with_a_private_file_and_not_with_the_token(tmp_path, monkeypatch):
    link, stopping, seen = "http://127.0.0.1:8501/?token=abc123", threading.Event(), []

    def browser(argument):
        page = Path(url2pathname(urlsplit(argument).path))
        seen.extend([argument, page.read_text(), page.stat().st_mode & 0o077])
        stopping.set()
        return 0

    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(click, "launch", browser)
    open_privately(link, stopping)
    argument, page, others_rights = seen
    assert "abc123" not in argument
    assert f"url={link}" in page
    assert os.name == "nt" or not others_rights
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("host", ["127.0.0.1:{port}", "localhost:{port}", "[::1]:{port}", "localhost:9000"])
def test_it_opens_by_any_local_name_or_tunnel(server, host):
    host = host.format(port=server.port)
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"} | server.authorization
    assert set(statuses(server, [("GET", "/"), ("GET", THUMBNAIL)], headers).values()) == {200}
    assert websocket_status(server, headers) == 101


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example", "Origin": "http://localhost.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"X-Forwarded-For": "192.0.2.1"},
        {"Via": "1.1 proxy"},
    ],
    ids=str,
)
def test_no_route_answers_another_site_or_a_proxy(server, routes, headers):
    assert statuses(server, routes, headers | server.authorization) == dict.fromkeys(routes, 403)


def test_a_proxy_that_adds_no_header_is_told_what_to_set(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"GET {THUMBNAIL} HTTP/1.0\r\nHost: 127.0.0.1:{server.port}\r\n\r\n".encode())
        answer = connection.makefile("rb").read()
    assert b" 403 " in answer
    assert b"EPITH_PUBLIC_URL" in answer


def test_another_site_can_link_to_a_page_but_not_frame_it(server):
    with client_of(server, headers=server.authorization) as client:
        page = client.get("/review", headers=PAGE | {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status_code == 200
    assert "frame-ancestors 'self'" in page.headers["Content-Security-Policy"]
