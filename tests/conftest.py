import os
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from tests.postgresql import find_programs, running_postgresql

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ON_BOTH_DATABASES = ("store/*", "workspace/test_drafts.py", "workspace/test_jobs.py", "workspace/test_report.py")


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
        patch.setenv("STREAMLIT_SECRETS_FILES", str(folder / "secrets.toml"))
        for name in ("EPITH_DATABASE_URL", "EPITH_PUBLIC_URL", "STREAMLIT_SERVER_ADDRESS"):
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
    from epith_core.workspace.home import Workspace

    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "home"))
    opened = Workspace.open()
    yield opened
    opened.close()
