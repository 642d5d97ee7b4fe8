"""A workspace: one folder with the database, the uploaded originals and trained models."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock
from platformdirs import user_data_path
from sqlalchemy import URL, make_url

from epith_core.errors import StorageError
from epith_core.store import migrations
from epith_core.store.database import Database
from epith_core.store.tables import Setting


def default_home() -> Path:
    return Path(os.environ.get("EPITH_HOME") or user_data_path("epith", appauthor=False)).expanduser().absolute()


def database_url(home: Path) -> URL:
    chosen = os.environ.get("EPITH_DATABASE_URL")
    return make_url(chosen) if chosen else URL.create("sqlite", database=str(home / "epith.db"))


@contextmanager
def storage_errors() -> Iterator[None]:
    """Report a full disk and its like in the user's terms."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"The workspace could not be written: {error}. Earlier work is unchanged.") from error


class Workspace:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.database = Database(database_url(home))

    @classmethod
    def open(cls, home: Path | None = None) -> Self:
        """Open the workspace (by default `EPITH_HOME`), creating or upgrading it as needed."""
        workspace = cls((home or default_home()).absolute())
        with storage_errors():
            workspace.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if migrations.stored_revision(workspace.database) != migrations.SCHEMA_REVISION:
                with workspace.lock("migration"):
                    migrations.upgrade(workspace.database)
        return workspace

    def close(self) -> None:
        self.database.close()

    def folder(self, *parts: str) -> Path:
        """`originals` and `models` hold the user's data. `cache`, `scratch` and `locks` can be made again."""
        folder = self.home.joinpath(*parts)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which a crash releases."""
        return FileLock(self.folder("locks") / f"{name}.lock")

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A temporary folder on the workspace's disk, from which a finished file can be renamed into place."""
        with storage_errors(), TemporaryDirectory(dir=self.folder("scratch"), ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def keep(self, staged: Path, target: Path) -> None:
        """Rename a staged file or folder into place, once a power cut can no longer damage it."""
        for file in staged.rglob("*") if staged.is_dir() else [staged]:
            if file.is_file():
                with file.open("rb+") as opened:
                    os.fsync(opened.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)

    def setting(self, key: str) -> str | None:
        with self.database.read() as session:
            stored = session.get(Setting, key)
            return stored.value if stored else None

    def save_setting(self, key: str, value: str) -> None:
        with self.database.write() as session:
            session.merge(Setting(key=key, value=value))
