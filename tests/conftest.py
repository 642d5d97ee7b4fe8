import os
from importlib.util import find_spec
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from hypothesis import settings

from epith_core.cli import epith as root_command
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import list_images
from epith_core.workspace.readings.truth import truth_mask
from tests.postgresql import find_programs, running_postgresql

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ON_BOTH_DATABASES = (
    "store/*",
    "readings/test_drafts.py",
    "readings/test_blinding.py",
    "jobs/test_jobs.py",
    "workspace/test_report.py",
    "results/test_queries.py",
)


def pytest_generate_tests(metafunc):
    path = metafunc.definition.path
    if "database_kind" in metafunc.fixturenames and any(map(path.match, ON_BOTH_DATABASES)):
        metafunc.parametrize("database_kind", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(scope="session", autouse=True)
def away_from_real_work(tmp_path_factory):
    """No test sees the workspace, the database or the sign-in settings of whoever runs it."""
    folder = tmp_path_factory.mktemp("defaults")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EPITH_HOME", str(folder / "home"))
        patch.setenv("EPITH_CACHE", str(folder / "cache"))
        patch.setenv("STREAMLIT_SECRETS_FILES", str(folder / "secrets.toml"))
        for name in ("EPITH_DATABASE_URL", "EPITH_PUBLIC_URL", "EPITH_DEVICE", "STREAMLIT_SERVER_ADDRESS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of real images. Tests that need it skip where it is absent."""
    folder = Path(os.environ.get("EPITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("EPITH_DATA does not name the folder of real images")
    return folder.resolve()


@pytest.fixture(scope="session")
def new_postgresql_database():
    programs = find_programs()
    if programs is None or find_spec("psycopg") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL or psycopg is not installed")
    with running_postgresql(programs) as new_database:
        yield new_database


@pytest.fixture
def database_kind(request, monkeypatch):
    kind = getattr(request, "param", "sqlite")
    if kind == "postgresql":
        monkeypatch.setenv("EPITH_DATABASE_URL", request.getfixturevalue("new_postgresql_database")())
    return kind


@pytest.fixture
def workspace(tmp_path, monkeypatch, database_kind):
    """An empty workspace, which is also the one that commands use."""
    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "home"))
    opened = Workspace.open()
    yield opened
    opened.close()


@pytest.fixture
def epith(workspace):
    """Runs a command on the test's workspace, and returns what it printed."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(root_command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def stored(workspace):
    """The workspace's images, in the order of their import."""
    return lambda: [row.image for row in list_images(workspace)]


@pytest.fixture
def truths(workspace, stored):
    """Their truths as arrays, by name."""
    return lambda: {image.name: mask.read() for image in stored() if (mask := truth_mask(workspace, image))}


@pytest.fixture(scope="session")
def slide(tmp_path_factory):
    """A plain pink slide of 12,288 × 8,192 px at 0.25 µm/px, so its mask is 3,072 × 2,048."""
    path = tmp_path_factory.mktemp("slides") / "slide.tiff"
    tile = imagecodecs.jpeg8_encode(np.full((512, 512, 3), (230, 160, 200), np.uint8))
    with tifffile.TiffWriter(path) as writer:
        for step in (1, 8):
            writer.write(
                iter([tile] * (24 * 16 // step**2)),
                shape=(8192 // step, 12288 // step, 3),
                dtype="uint8",
                tile=(512, 512),
                compression="jpeg",
                subfiletype=int(step > 1),
                resolution=(40_000 / step,) * 2,
                resolutionunit="centimeter",
                metadata=None,
            )
    return path
