"""A workspace: one folder with the database, the uploaded originals and trained models."""

import copy
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from uuid import uuid4

from filelock import FileLock
from platformdirs import user_data_path
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from epith_core.atomic import rename_durably
from epith_core.errors import InputError, MissingError, StorageError
from epith_core.store import migrations
from epith_core.store.blinding import Blinding
from epith_core.store.copying import take_snapshot
from epith_core.store.database import Database
from epith_core.store.sqlite import sqlite_url
from epith_core.store.tables import Setting, now

DATABASE_FILE = "epith.db"
TOKEN_FILE = "access-token"
SIGN_INS_FOLDER = "sign-ins"


def default_home() -> Path:
    return Path(os.environ.get("EPITH_HOME") or user_data_path("epith", appauthor=False)).expanduser().absolute()


def database_url(home: Path) -> URL:
    chosen = os.environ.get("EPITH_DATABASE_URL")
    if not chosen:
        return sqlite_url(home / DATABASE_FILE)
    with suppress(ArgumentError, ValueError):
        url = make_url(chosen)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    raise InputError("EPITH_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")


@contextmanager
def storage_errors(what: str = "The workspace") -> Iterator[None]:
    """Report a full disk and its like in the user's terms."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "the disk is full. Free some space, then try again" if is_full else error
        raise StorageError(f"{what} could not be written: {cause}. Earlier work is unchanged.") from error


class Workspace:
    def __init__(self, home: Path, url: URL | None = None) -> None:
        """This touches neither the folder nor the database; `open` does."""
        self.home = home
        self.database = Database(url or database_url(home))
        self.blinding: Blinding | None = None
        self.unblinded = self
        self._blinded: dict[Blinding, Workspace] = {}

    @classmethod
    def open(cls, home: Path | None = None) -> Self:
        """Open the workspace (by default `EPITH_HOME`), creating or upgrading it as needed."""
        workspace = cls((home or default_home()).absolute())
        with storage_errors(), closing(workspace.database):
            _make_private_folder(workspace.home)
            if migrations.stored_revision(workspace.database) != migrations.SCHEMA_REVISION:
                workspace._upgrade()
        workspace.clear_abandoned_staging()
        return workspace

    @classmethod
    def exists(cls, home: Path | None = None) -> bool:
        """Whether there is a workspace there. Looking creates nothing."""
        workspace = cls((home or default_home()).absolute())
        file = workspace.home / DATABASE_FILE
        if not (file.is_file() and file.stat().st_size if workspace.database.is_sqlite else workspace.home.is_dir()):
            return False
        with closing(workspace.database):
            return migrations.stored_revision(workspace.database) is not None

    @classmethod
    def existing(cls, home: Path | None = None) -> Self:
        """For work that only reads. With the wrong folder, or an unmounted disk, it must not succeed on nothing."""
        if not cls.exists(home):
            raise MissingError(f"There is no workspace at {home or default_home()}. Set EPITH_HOME to its folder.")
        return cls.open(home)

    @classmethod
    @contextmanager
    def existing_or_blank(cls) -> Iterator[Self]:
        """For work that only reads, and makes sense without any data. A blank one is temporary."""
        with TemporaryDirectory() as folder:
            blank = not cls.exists()
            workspace = cls(Path(folder), sqlite_url(Path(folder, DATABASE_FILE))) if blank else cls.open()
            with closing(workspace):
                if blank:
                    migrations.upgrade(workspace.database)
                yield workspace

    def blinded(self, blinding: Blinding | None) -> Workspace:
        """The same workspace with only what this blinding leaves to see, in place of any that it has now."""
        whole = self.unblinded
        if blinding is None:
            return whole
        if blinding not in whole._blinded:
            blinded = copy.copy(whole)
            blinded.blinding, blinded.database = blinding, whole.database.blinded(blinding)
            whole._blinded[blinding] = blinded
        return whole._blinded[blinding]

    @property
    def sole_reader(self) -> str | None:
        """The reader whose work takes the place of the truth, if any."""
        return self.blinding.reader if self.blinding and self.blinding.hides_others else None

    @property
    def hides_model(self) -> bool:
        return self.blinding is not None and self.blinding.hides_model

    @property
    def hides_names(self) -> bool:
        return self.blinding is not None and self.blinding.hides_names

    @property
    def is_blind(self) -> bool:
        """It is that of a reader whom the study keeps from everyone else's work."""
        return self.blinding is not None and self.blinding.is_imposed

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
        with storage_errors():
            folder = self.folder("scratch") / f"staging-{uuid4().hex}"
            with _holding(folder):
                folder.mkdir()
                yield folder

    def save_file(self, target: Path, content: bytes, mode: int = 0o666) -> None:
        """Write it whole or not at all. What a crash leaves is in the staging folder, which is cleared."""
        with self.staging() as staging:
            (staging / "file").touch(mode)
            (staging / "file").write_bytes(content)
            rename_durably(staging / "file", target)

    def setting(self, key: str) -> str | None:
        with self.database.read() as session:
            stored = session.get(Setting, key)
            return stored.value if stored else None

    def save_setting(self, key: str, value: str) -> None:
        with self.database.write() as session:
            session.merge(Setting(key=key, value=value))

    def _upgrade(self) -> None:
        with self.lock("migration"):
            revision = migrations.stored_revision(self.database)
            if revision == migrations.SCHEMA_REVISION:
                return
            if revision is not None:
                # Migrations change only the database, so the originals need no copy.
                with self.staging() as staging:
                    take_snapshot(self.database, staging / DATABASE_FILE)
                    name = f"schema-{revision}-{now():%Y%m%d-%H%M%S}.db"
                    rename_durably(staging / DATABASE_FILE, self.folder("backups") / name)
            migrations.upgrade(self.database)

    def clear_abandoned_staging(self) -> None:
        for folder in {entry.with_suffix("") for entry in self.home.glob("scratch/staging-*")}:
            with suppress(OSError), _holding(folder, wait_seconds=0):
                pass


def _make_private_folder(home: Path) -> None:
    """An empty folder that the user made is closed to other accounts too, except for a group that may write in it."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(home.iterdir()):
        mode = stat.S_IMODE(home.stat().st_mode)
        with suppress(OSError):  # Some disks have no such rights.
            home.chmod(mode & ~(0o007 if mode & stat.S_IWGRP else 0o077))


@contextmanager
def _holding(folder: Path, wait_seconds: float = -1) -> Iterator[None]:
    """Mark a staging folder as in use, and remove it afterwards. A crash lifts the mark."""
    mark = folder.with_suffix(".lock")
    lock = FileLock(mark, thread_local=False)
    lock.acquire(wait_seconds)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            mark.unlink()
