"""Signing in with OpenID Connect."""

import pytest

from tests.ui.server.provider import Provider
from tests.ui.server.servers import ALLOWED_USERS, provider_server
from tests.ui.server.visiting import PAGE, THUMBNAIL, client_of, cookie_header, statuses, websocket_status
from tests.waiting import wait_for

ON_THE_WAY_IN = {"/auth/login", "/auth/logout", "/oauth2callback"}


@pytest.fixture(scope="module")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    with provider_server(tmp_path_factory.mktemp("provider"), provider) as running:
        yield running


@pytest.fixture
def client(server):
    with client_of(server, follow_redirects=True) as opened:
        yield opened


@pytest.fixture
def sign_in(provider, client):
    def sign_in(destination="/", **claims):
        provider.claims = claims
        return client.post("/epith/sign-in", data={"destination": destination}, headers=PAGE)

    return sign_in


def test_no_route_is_served_to_a_stranger_or_to_an_account_that_is_not_listed(server, routes, client, sign_in):
    refusal = sign_in(email="<b>@other.example")
    assert "&lt;b&gt;@other.example is not among" in refusal.text
    expected = {route: 403 if route[0] == "WEBSOCKET" else 401 for route in routes}
    expected |= {("GET", path): 302 for path in ON_THE_WAY_IN}
    for headers in ({}, cookie_header(client), {"Cookie": '_streamlit_user={"email":"reviewer-a@lab.example"}'}):
        assert statuses(server, routes, headers) == expected


@pytest.mark.parametrize("email", ["reviewer-a@LAB.example", "reviewer-b@ward.example"])
def test_a_listed_account_arrives_where_it_was_going_and_can_sign_out(server, client, sign_in, email):
    page = sign_in("/review?image=1", email=email, email_verified=True)
    assert (page.status_code, str(page.url)) == (200, f"{server.url}/review?image=1")
    assert client.get(THUMBNAIL).status_code == 200
    assert websocket_status(server, cookie_header(client)) == 101
    client.get("/auth/logout")
    assert client.get(THUMBNAIL).status_code == 401


@pytest.mark.parametrize(
    "claims",
    [
        {"email": "reviewer-a@lab.example", "email_verified": False},
        {"email": "reviewer-a@lab.example", "aud": "another-app"},
        {"email": "reviewer-b@lab.example"},
        {"email": "reviewer-b@not-ward.example"},
        {"email": "ward.example"},
        {"name": "reviewer-a@lab.example"},
    ],
    ids=str,
)
def test_other_accounts_are_refused(client, sign_in, claims):
    assert sign_in(**claims).status_code in (401, 403)
    assert client.get(THUMBNAIL).status_code == 401


def test_taking_someone_off_the_list_needs_no_restart(server, provider, client, sign_in):
    assert sign_in(email="reviewer-b@ward.example").status_code == 200
    server.secrets.write_text(provider.secrets_toml(server.url, ALLOWED_USERS[:1]))
    wait_for(lambda: client.get(THUMBNAIL).status_code == 401)
