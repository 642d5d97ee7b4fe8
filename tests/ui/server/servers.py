"""The app in each way that it can be set up. All listen on loopback, and none can reach another host."""

from contextlib import closing, contextmanager

from epith_core.workspace.home import Workspace
from tests.browser.server import Server
from tests.samples import add_picture
from tests.ui.server import offline

ALLOWED_USERS = ["Reviewer-A@lab.example", "@ward.example"]


@contextmanager
def personal_server(folder):
    with _running(_server(folder)) as server:
        yield server


@contextmanager
def token_server(folder, *, public_url=None, base_path=""):
    server = _server(folder, base_path)
    server.environment["EPITH_PUBLIC_URL"] = public_url or server.url
    with _running(server):
        yield server


@contextmanager
def provider_server(folder, provider):
    server = _server(folder)
    server.secrets = folder / "secrets.toml"
    server.secrets.write_text(provider.secrets_toml(server.url, ALLOWED_USERS))
    server.environment |= {"STREAMLIT_SECRETS_FILES": str(server.secrets), "NO_PROXY": "*", "no_proxy": "*"}
    with _running(server):
        yield server


def _server(folder, base_path=""):
    server = Server(folder / "home", base_path=base_path, command=[*offline.COMMAND, "serve"])
    with closing(Workspace.open(server.home)) as workspace:
        server.image_id = add_picture(workspace, with_truth=True).id
    return server


@contextmanager
def _running(server):
    with server:
        yield server
    assert offline.REFUSED not in server.log.read_text()
