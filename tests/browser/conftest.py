import os
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.people import introduce
from tests.browser.review_page import ReviewPage
from tests.browser.server import LAPTOP, Server, launch_chromium, launch_firefox

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield (
            launch_firefox(playwright) if os.environ.get("EPITH_BROWSER") == "firefox" else launch_chromium(playwright)
        )


@pytest.fixture
def page(browser, request):
    """Signed in to the test's `server` or `review_server`. Fails if it throws, or asks another host for anything."""
    context = browser.new_context(viewport=LAPTOP)
    context.set_default_timeout(60_000)
    problems = []
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on("request", lambda request: problems.append(request.url) if _is_foreign(request.url) else None)
    opened = context.new_page()
    for name in {"server", "review_server"}.intersection(request.fixturenames):
        request.getfixturevalue(name).sign_in(opened)
    yield opened
    context.close()
    assert not problems


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One app for all the tests of a module."""
    with Server(tmp_path_factory.mktemp("app") / "home") as running:
        yield running


@pytest.fixture(scope="module")
def served_workspace(server):
    opened = Workspace.open(server.home)
    yield opened
    opened.close()


@pytest.fixture(scope="package")
def review_server(tmp_path_factory):
    """One app, under a base path, for every test that brings its own images to Review."""
    with Server(tmp_path_factory.mktemp("app") / "home", base_path="lab/epithelium") as running:
        yield running


@pytest.fixture(scope="package")
def lab(review_server):
    with closing(Workspace.open(review_server.home)) as opened:
        yield opened


@pytest.fixture
def review(page, review_server, lab):
    introduce(lab, "reviewer-a")
    page.context.add_init_script("if (location.host) sessionStorage['epith-reviewer'] ??= 'reviewer-a'")
    page.on("dialog", lambda dialog: dialog.accept())
    yield ReviewPage(page, review_server)
    if review_server.process.poll() is not None:
        review_server.start()


def _is_foreign(url):
    return url.startswith("http") and not url.startswith("http://127.0.0.1:")
