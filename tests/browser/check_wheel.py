"""`make wheel-check`: the whole job on the app as a wheel installs it. Building it needs the package registries."""

import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.browser.server import APP, Server
from tests.browser.test_whole_job import test_upload_correct_grade_approve_restart_and_download  # noqa: F401


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=Path(sys.prefix)).stdout.strip()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, APP.parent)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def server(wheel, tmp_path_factory):
    """In a new environment that borrows this one's libraries, but cannot see the checkout."""
    environment = tmp_path_factory.mktemp("environment")
    python = environment / "bin" / "python"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import epith_core; print(epith_core.__file__)").startswith(str(packages))
    with Server(tmp_path_factory.mktemp("app") / "home", command=[environment / "bin" / "epith", "serve"]) as running:
        yield running


def test_the_wheel_has_one_top_level_name_and_no_secrets(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"epith_core"}
    assert not [name for name in names if "secrets" in name or "__pycache__" in name]
