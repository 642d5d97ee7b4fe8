"""Which settings lead to which kind of access. No server here listens on any address but loopback."""

import os
import subprocess
import sys

import pytest
import streamlit as st
from starlette.requests import HTTPConnection
from streamlit import config

from epith_core.errors import InputError
from epith_core.paths import APP_ROOT
from epith_core.ui.server.guard.access import choose_access
from epith_core.ui.server.guard.sites import Site, is_from_this_computer
from epith_core.workspace.home import TOKEN_FILE
from tests.ui.server import offline
from tests.ui.server.provider import Provider

# What `streamlit run app.py --server.address 0.0.0.0` does before and after it binds its socket.
ANNOUNCE_ON_ALL_INTERFACES = """
import sys
from streamlit import config
from streamlit.web import bootstrap
from tests.ui.server.offline import stay_on_loopback

stay_on_loopback()
config._main_script_path = sys.argv[1]
bootstrap.load_config_options({"server_address": "0.0.0.0", "server_headless": True})
bootstrap._print_url(is_running_hello=False)
print("Usage statistics:", config.get_option("browser.gatherUsageStats"))
"""


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_is_personal(workspace, address):
    assert choose_access(workspace, address).is_personal


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "192.0.2.1", "lab.example", "127.0.0.1.lab.example"])
def test_any_other_address_is_shared(workspace, address):
    assert not choose_access(workspace, address).is_personal


@pytest.mark.parametrize(("client", "is_local"), [("192.0.2.1", False), ("::ffff:127.0.0.1", True)])
def test_a_visitor_is_local_by_its_address_whatever_host_it_names(client, is_local):
    request = HTTPConnection({"type": "http", "headers": [(b"host", b"localhost")], "client": (client, 50000)})
    assert is_from_this_computer(request) is is_local


def test_a_public_address_is_spelled_as_browsers_send_it():
    assert Site.of("HTTPS://Epith.Lab.example:443/base/").origin == "https://epith.lab.example"
    for mistaken in ("epith.lab.example", "https://lab.example:port", "ftp://lab.example"):
        with pytest.raises(InputError, match="not a web address"):
            Site.of(mistaken)


def test_an_emptied_token_file_does_not_open_the_server(workspace):
    (workspace.home / TOKEN_FILE).write_text("\n")
    with pytest.raises(InputError, match="too short"):
        choose_access(workspace, "0.0.0.0")


@pytest.fixture(scope="module")
def good_secrets():
    with Provider() as provider:
        return provider.secrets_toml("https://epith.lab.example", ["@lab.example"])


@pytest.mark.parametrize(
    ("right", "wrong", "advice"),
    [
        ("allowed_users", "users", "who may sign in"),
        ('["@lab.example"]', '"@lab.example"', "who may sign in"),
        ("client_id", "id", "client_id"),
        ("[auth]", "[oidc]", "must hold the provider"),
        ("[auth]", "[auth", "could not be read"),
        ("a cookie secret that only these tests use", "xxx", "cookie_secret"),
    ],
)
def test_a_mistake_in_the_providers_settings_stops_the_server(workspace, tmp_path, good_secrets, right, wrong, advice):
    (tmp_path / "secrets.toml").write_text(good_secrets.replace(right, wrong))
    files = config.get_option("secrets.files")
    config.set_option("secrets.files", [str(tmp_path / "secrets.toml")])
    st.secrets._reset()
    try:
        with pytest.raises(InputError, match=advice):
            choose_access(workspace, "127.0.0.1")
    finally:
        config.set_option("secrets.files", files)
        st.secrets._reset()


def test_a_server_that_cannot_start_says_why_in_one_line(tmp_path):
    (tmp_path / "epith.db").write_bytes(b"not a database" * 100)
    environment = os.environ | {"EPITH_HOME": str(tmp_path), "STREAMLIT_SERVER_PORT": "0"}
    result = subprocess.run([*offline.COMMAND, "serve"], env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: The database could not be used")
    assert "Traceback" not in result.stderr


def test_started_from_another_folder_on_all_interfaces_it_asks_no_other_host(tmp_path):
    command = [sys.executable, "-c", ANNOUNCE_ON_ALL_INTERFACES, str(APP_ROOT / "app.py")]
    environment = os.environ | {"PYTHONPATH": str(APP_ROOT)}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.strip() == "Usage statistics: False"
