import pytest
from playwright.sync_api import expect, sync_playwright

from epith_core.workspace.home import Workspace
from tests.browser.server import LAPTOP, Server, launch_chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, or asks another host for anything."""
    context = browser.new_context(viewport=LAPTOP)
    context.set_default_timeout(60_000)
    problems = []
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on("request", lambda request: problems.append(request.url) if _is_foreign(request.url) else None)
    yield context.new_page()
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


def _is_foreign(url):
    return url.startswith("http") and not url.startswith("http://127.0.0.1:")
