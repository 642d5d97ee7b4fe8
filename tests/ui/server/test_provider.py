"""Signing in with OpenID Connect."""

import pytest

from tests.ui.server.provider import Provider
from tests.ui.server.servers import ALLOWED_USERS, provider_server
from tests.ui.server.visiting import (
    PAGE,
    THUMBNAIL,
    check_that_signing_out_ends_a_copied_cookie,
    client_of,
    cookie_header,
    statuses,
    turned_away,
)
from tests.waiting import wait_for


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
    expected = turned_away(routes) | {("GET", "/oauth2callback"): 303}
    for headers in ({}, cookie_header(client), {"Cookie": '_streamlit_user={"email":"reviewer-a@lab.example"}'}):
        assert statuses(server, routes, headers) == expected


@pytest.mark.parametrize("email", ["reviewer-a@LAB.example", "reviewer-b@ward.example"])
def test_a_listed_account_arrives_where_it_was_going_and_can_sign_out(server, client, sign_in, email):
    page = sign_in("/review?image=1", email=email, email_verified=True)
    assert (page.status_code, str(page.url)) == (200, f"{server.url}/review?image=1")
    signed_out = check_that_signing_out_ends_a_copied_cookie(server, cookie_header(client))
    assert signed_out.next_request.url.path == "/end"
    assert signed_out.next_request.url.params["id_token_hint"]


def test_an_answer_from_the_provider_works_only_in_the_browser_that_asked(server, provider, client):
    provider.claims = {"email": "reviewer-a@lab.example"}
    with client_of(server) as other:
        at_provider = other.post("/epith/sign-in").headers["Location"]
    assert "did not succeed" in client.get(at_provider).text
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
