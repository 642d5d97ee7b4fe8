"""A token server behind a TLS proxy, under a base path."""

import os
import time

import pytest

from epith_core.workspace.home import SIGN_INS_FOLDER, TOKEN_FILE
from tests.ui.server.servers import token_server
from tests.ui.server.visiting import (
    PAGE,
    THUMBNAIL,
    check_that_signing_out_ends_a_copied_cookie,
    client_of,
    cookie_header,
    statuses,
    turned_away,
    websocket_status,
)

PUBLIC_URL = "https://epith.lab.example"
THROUGH_PROXY = {"Host": "epith.lab.example", "Origin": PUBLIC_URL, "X-Forwarded-For": "192.0.2.1"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with token_server(tmp_path_factory.mktemp("token"), public_url=PUBLIC_URL, base_path="lab") as running:
        yield running


@pytest.fixture
def client(server):
    with client_of(server) as opened:
        yield opened


@pytest.fixture
def cookie(server, client):
    client.get("/", params={"token": server.token})
    return cookie_header(client)


def test_the_link_is_printed_and_the_token_is_private(server):
    assert f"{PUBLIC_URL}/lab/?token={server.token}" in server.log.read_text()
    assert os.name == "nt" or (server.home / TOKEN_FILE).stat().st_mode & 0o077 == 0


def test_no_route_is_served_without_credentials(server, routes, cookie):
    altered = {"Cookie": cookie["Cookie"].replace("=", "=0", 1)}
    for headers in ({}, THROUGH_PROXY, altered, {"Authorization": f"Bearer {server.token[:-1]}"}):
        assert statuses(server, routes, headers) == turned_away(routes)


@pytest.mark.parametrize("headers", [THROUGH_PROXY, {"Origin": PUBLIC_URL}], ids=["host kept", "host changed"])
def test_a_signed_in_browser_is_served_through_a_proxy(server, cookie, headers):
    assert set(statuses(server, [("GET", "/review"), ("GET", THUMBNAIL)], headers | cookie).values()) == {200}
    assert websocket_status(server, headers | cookie) == 101


def test_signing_out_ends_that_sign_in_and_no_other(server, cookie):
    with client_of(server) as other:
        other.get(server.link)
        check_that_signing_out_ends_a_copied_cookie(server, THROUGH_PROXY | cookie)
        assert other.get("/", headers=cookie_header(other)).headers["Cache-Control"] == "no-store"
        assert other.get(THUMBNAIL, headers=cookie_header(other)).status_code == 200


def test_a_sign_in_ends_by_itself_after_thirty_days(server, client, cookie):
    for file in (server.home / SIGN_INS_FOLDER).iterdir():
        os.utime(file, (0, time.time() - 30 * 24 * 3600))
    assert client.get(THUMBNAIL, headers=cookie).status_code == 401


def test_a_script_sends_the_token_as_a_header(server, client):
    assert client.get(THUMBNAIL, headers={"Authorization": f"Bearer {server.token}"}).status_code == 200


@pytest.mark.parametrize("headers", [{"Origin": "https://other.example"}, {"Host": "other.example"}], ids=str)
def test_other_sites_cannot_use_a_signed_in_browser(server, routes, cookie, headers):
    assert statuses(server, routes, headers | cookie) == dict.fromkeys(routes, 403)


def test_the_link_leads_on_without_the_token_and_its_cookie_is_protected(server, client):
    answer = client.get("/review", params={"image": "1", "token": server.token})
    assert answer.headers["Location"] == "/lab/review?image=1"
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/lab"} < set(answer.headers["Set-Cookie"].split("; "))
    assert server.token not in answer.headers["Set-Cookie"]


@pytest.mark.parametrize("token", ["", "wrong", "é"])
def test_a_wrong_token_is_told_so(client, token):
    for answer in client.get("/", params={"token": token}), client.post("/epith/sign-in", data={"token": token}):
        assert (answer.status_code, "Set-Cookie" in answer.headers) == (401, False)
        assert "not this server’s access token" in answer.text


@pytest.mark.parametrize(
    "destination", ["https://other.example/", "//other.example/", "/lab/\r\nX: 1", "/other", "/lab/sign-out"]
)
def test_signing_in_leads_nowhere_else(server, client, destination):
    answer = client.post("/epith/sign-in", data={"token": server.token, "destination": destination})
    assert answer.headers["Location"] == "/lab/"


def test_the_sign_in_screen_shows_an_address_as_text(client):
    screen = client.get('/"><b>', params={"x": '"><b>'}, headers=PAGE)
    assert "Access token" in screen.text
    assert "<b>" not in screen.text


def test_a_browser_stays_signed_in_over_a_restart(server, cookie):
    server.restart()
    assert statuses(server, [("GET", THUMBNAIL)], cookie) == {("GET", THUMBNAIL): 200}
