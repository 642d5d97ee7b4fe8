"""On loopback there is no sign-in, so the checks on where a request comes from are all that protects it."""

import socket

import pytest

from tests.ui.server.servers import open_server
from tests.ui.server.visiting import PAGE, THUMBNAIL, client_of, statuses, websocket_status


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with open_server(tmp_path_factory.mktemp("open")) as running:
        yield running


@pytest.mark.parametrize("host", ["127.0.0.1:{port}", "localhost:{port}", "[::1]:{port}", "localhost:9000"])
def test_it_opens_with_no_sign_in_by_any_local_name_or_tunnel(server, host):
    host = host.format(port=server.port)
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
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
    assert statuses(server, routes, headers) == dict.fromkeys(routes, 403)


def test_a_proxy_that_adds_no_header_is_told_what_to_set(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"GET {THUMBNAIL} HTTP/1.0\r\nHost: 127.0.0.1:{server.port}\r\n\r\n".encode())
        answer = connection.makefile("rb").read()
    assert b" 403 " in answer
    assert b"EPITH_PUBLIC_URL" in answer


def test_another_site_can_link_to_a_page_but_not_frame_it(server):
    with client_of(server) as client:
        page = client.get("/review", headers=PAGE | {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status_code == 200
    assert "frame-ancestors 'self'" in page.headers["Content-Security-Policy"]
