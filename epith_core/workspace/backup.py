"""Backups: one ZIP file with a snapshot of the database and the workspace's other files."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from sqlalchemy import func, select, text
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from epith_core.atomic import rename_durably
from epith_core.errors import InputError, StorageError
from epith_core.progress import Progress, unreported
from epith_core.store import migrations
from epith_core.store.copying import replace_rows, take_snapshot
from epith_core.store.database import Database
from epith_core.store.sqlite import sqlite_url
from epith_core.store.tables import Image, Job, Setting, StoredModel, Table
from epith_core.workspace.home import DATABASE_FILE, TOKEN_FILE, Workspace, storage_errors

LEFT_OUT = {"scratch", "locks", "backups", TOKEN_FILE}
LEFT_OUT |= {f"{DATABASE_FILE}{ending}" for ending in ("", "-journal", "-wal", "-shm", "-lock")}


@dataclass(frozen=True)
class Contents:
    image_count: int
    in_place_count: int
    """Slides registered in place. Their masks and grades are in a backup; their files are not."""
    lost_files: list[str]
    """The names of images whose uploaded file was not there to copy."""


def back_up(workspace: Workspace, target: Path, progress: Progress = unreported) -> Contents:
    """Write a backup, which is safe while people work. The target appears only when it is whole."""
    if target.exists() and (not target.is_file() or target.stat().st_size):
        raise InputError(f"{target} already exists. Give the backup a new name, so that no earlier one is lost.")
    with storage_errors(str(target)):
        target.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, so that a workspace on a full disk can still be saved to another.
        with TemporaryDirectory(prefix=f"{target.name}.unfinished-", dir=target.parent) as temporary:
            staging = Path(temporary).resolve()
            # A file is stored before its row is, so the files found after the snapshot cover it.
            take_snapshot(workspace.database, staging / DATABASE_FILE)
            (staging / "archive").touch(0o600)
            with zipfile.ZipFile(staging / "archive", "w", strict_timestamps=False) as archive:
                files = [file for file in _own_files(workspace.home) if not file.resolve().is_relative_to(staging)]
                for done, file in enumerate(files):
                    progress(done / len(files))
                    with suppress(FileNotFoundError):
                        archive.write(file, file.relative_to(workspace.home))
                with closing(Database(sqlite_url(staging / DATABASE_FILE))) as snapshot, snapshot.write() as session:
                    _drop_images_deleted_meanwhile(workspace, session)
                    contents = _contents(session, set(archive.namelist()))
                archive.write(staging / DATABASE_FILE, DATABASE_FILE, zipfile.ZIP_DEFLATED, compresslevel=1)
            rename_durably(staging / "archive", target)
    return contents


def restore(workspace: Workspace, source: Path, progress: Progress = unreported) -> Contents:
    """Restore into a workspace without data. The rows are written last, so an interrupted restore can be repeated."""
    with workspace.database.read() as session:
        _check_is_empty(workspace, session)
    with workspace.staging() as staging:
        with _blaming(source):
            names = _unpack(source, staging, progress)
        with closing(Database(sqlite_url(staging / DATABASE_FILE))) as snapshot:
            with _blaming(source):
                _check_and_upgrade(snapshot)
            for name in names - {DATABASE_FILE}:
                if not (workspace.home / name).exists():
                    rename_durably(staging / name, workspace.home / name)
            with snapshot.read() as saved, workspace.database.write() as session:
                _check_is_empty(workspace, session)
                replace_rows(saved.connection(), session.connection())
                return _contents(saved, names)


def _own_files(home: Path) -> Iterator[Path]:
    # A lab may link a top folder, such as the originals, to a larger disk: the walk starts inside the link.
    for entry in sorted(home.iterdir()):
        if entry.name not in LEFT_OUT and entry.is_dir():
            yield from (Path(folder, name) for folder, _, names in os.walk(entry) for name in names)


def _drop_images_deleted_meanwhile(workspace: Workspace, snapshot: Session) -> None:
    """Drop from the snapshot the images deleted during the backup, whose files may not have been copied."""
    with workspace.database.read() as session:
        remaining = set(session.scalars(select(Image.id)))
    for image in snapshot.scalars(select(Image).where(~Image.in_place)).all():
        if image.id not in remaining:
            snapshot.delete(image)


def _contents(session: Session, names: set[str]) -> Contents:
    images = session.execute(select(Image.name, Image.location, Image.in_place)).all()
    lost = [name for name, location, in_place in images if not in_place and location not in names]
    return Contents(len(images), sum(image.in_place for image in images), lost)


def _check_is_empty(workspace: Workspace, session: Session) -> None:
    for table in Table.metadata.sorted_tables:
        is_data = table.name not in (Setting.__tablename__, Job.__tablename__)
        if is_data and session.scalar(select(func.count()).select_from(table)):
            raise InputError(
                f"The workspace at {workspace.home} already has data, and a restore never replaces any. "
                "Set EPITH_HOME to a new folder (and EPITH_DATABASE_URL, if you use it, to a new database)."
            )


@contextmanager
def _blaming(source: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, SQLAlchemyError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source} is not a whole Epith backup: {cause}. Nothing was restored.") from error
    except StorageError as error:
        raise StorageError(f"{source} was not restored. {error}") from error


def _unpack(source: Path, folder: Path, progress: Progress) -> set[str]:
    with zipfile.ZipFile(source) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        names = {member.filename for member in members}
        if DATABASE_FILE not in names:
            raise ValueError(f"it has no {DATABASE_FILE}")
        for name in names - {DATABASE_FILE}:
            _check_stays_inside(name)
        needed_bytes = sum(member.file_size for member in members)
        if needed_bytes > shutil.disk_usage(folder).free:
            raise StorageError(f"It needs {needed_bytes / 1e9:,.1f} GB, and the workspace's disk has less free.")
        for done, member in enumerate(members):
            progress(done / len(members))
            archive.extract(member, folder)
    return names


def _check_stays_inside(name: str) -> None:
    # Windows reads the most into a name: drives, and both kinds of slash.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or len(path.parts) < 2 or path.parts[0].lower() in LEFT_OUT:
        raise ValueError(f"it names the file {name!r}, which has no place in a workspace")


def _check_and_upgrade(snapshot: Database) -> None:
    revision = migrations.stored_revision(snapshot)
    with snapshot.read() as session:
        if revision is None or session.scalar(text("PRAGMA quick_check")) != "ok":
            raise ValueError("its database is damaged")
    migrations.upgrade(snapshot)
    with snapshot.read() as session:
        for location in session.scalars(select(Image.location).where(~Image.in_place)):
            _check_stays_inside(location)
        # Files are found, and deleted, by these.
        for content_hash in session.scalars(select(Image.content_hash).union(select(StoredModel.content_hash))):
            if not re.fullmatch("[0-9a-f]+", content_hash):
                raise ValueError("its database is damaged")
