import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real images. Tests that need it skip where it is absent."""
    folder = Path(os.environ.get("EPITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("EPITH_DATA does not name the folder of real images")
    return folder.resolve()


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace, which is also the one that commands use."""
    from epith_core.workspace.home import Workspace

    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "home"))
    opened = Workspace.open()
    yield opened
    opened.close()
