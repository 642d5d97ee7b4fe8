"""Backups: one ZIP file with a snapshot of the database, and the originals and models that it lists."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

import zstandard
from filelock import FileLock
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
from epith_core.store.tables import Chunk, EditChunk, Image, Job, Setting, StoredModel, Table
from epith_core.workspace.home import DATABASE_FILE, SIGN_INS_FOLDER, TOKEN_FILE, Workspace, storage_errors
from epith_core.workspace.images.identity import has_content

LEFT_OUT = {"scratch", "locks", "backups", SIGN_INS_FOLDER, TOKEN_FILE}
LEFT_OUT |= {f"{DATABASE_FILE}{ending}" for ending in ("", "-journal", "-wal", "-shm", "-lock")}
ARCHIVE_FILE, IN_USE_FILE = "archive", "epith-backup.lock"


@dataclass(frozen=True)
class Contents:
    image_count: int
    in_place_count: int
    """Slides registered in place. Their masks and grades are in a backup; their files are not."""
    lost_files: list[str]
    """The names of the images and models whose file is missing or damaged."""


@dataclass(frozen=True)
class _Kept:
    """An uploaded original or a model: something whose content the database knows."""

    name: str
    location: str
    content_hash: str
    scene: int | None = None

    def is_sound(self, home: Path) -> bool:
        return has_content(home / self.location, self.content_hash, self.scene)

    def files(self, home: Path) -> list[Path]:
        if self.location.startswith("models/"):
            return [home / self.location]
        own = (home / "originals" / self.content_hash).rglob("*")
        return [*filter(Path.is_file, own), *home.glob(f"cache/{self.content_hash}.tif")]


def back_up(workspace: Workspace, target: Path, progress: Progress = unreported) -> Contents:
    """Write a backup, which is safe while people work. The target appears only when it is whole."""
    if target.exists() and (not target.is_file() or target.stat().st_size):
        raise _taken(target)
    home = workspace.home
    with storage_errors(str(target)), _staging_beside(target) as staging:
        # A file is stored before its row is, so the files found after the snapshot cover it.
        take_snapshot(workspace.database, staging / DATABASE_FILE)
        (staging / ARCHIVE_FILE).touch(0o600)
        with zipfile.ZipFile(staging / ARCHIVE_FILE, "w", strict_timestamps=False) as archive:
            with closing(Database(sqlite_url(staging / DATABASE_FILE))) as snapshot:
                if not _is_whole(snapshot):
                    raise StorageError(
                        f"The database in {home} is damaged, so no backup was written. "
                        "Keep this folder as it is, and restore your last backup into a new one."
                    )
                with snapshot.read() as session:
                    kept = _kept(session)
                saved = set()
                for done, each in enumerate(kept):
                    progress(done / len(kept))
                    with suppress(FileNotFoundError):
                        if each.is_sound(home):
                            for file in each.files(home):
                                archive.write(file, file.relative_to(home))
                            saved.add(each)
                for grader in home.glob("models/*.json"):
                    archive.write(grader, grader.relative_to(home))
                with snapshot.write() as session:
                    _drop_images_deleted_meanwhile(workspace, session)
                    contents = _contents(session, saved)
            archive.write(staging / DATABASE_FILE, DATABASE_FILE, zipfile.ZIP_DEFLATED, compresslevel=1)
        _publish(staging / ARCHIVE_FILE, target)
    return contents


def restore(workspace: Workspace, source: Path, progress: Progress = unreported) -> Contents:
    """Restore into a workspace without data. The rows are written last, so an interrupted restore can be repeated."""
    with workspace.database.read() as session:
        _check_is_empty(workspace, session)
    home = workspace.home
    with workspace.staging() as staging:
        with _blaming(source):
            names = _unpack(source, staging, progress)
        with closing(Database(sqlite_url(staging / DATABASE_FILE))) as snapshot:
            with _blaming(source):
                _check_and_upgrade(snapshot)
            with snapshot.read() as saved, ExitStack() as undo:
                kept = _kept(saved)
                sound = {each for each in kept if each.is_sound(staging)}
                damaged = {file for each in set(kept) - sound for file in each.files(staging)}
                with workspace.database.write() as session:
                    _check_is_empty(workspace, session)
                    for name in names - {DATABASE_FILE}:
                        if staging / name not in damaged:
                            if not (home / name).exists():
                                undo.callback(_remove_unless_listed, workspace, home / name)
                            rename_durably(staging / name, home / name)
                    replace_rows(saved.connection(), session.connection())
                undo.pop_all()
                return _contents(saved, sound | {each for each in set(kept) - sound if each.is_sound(home)})


def _remove_unless_listed(workspace: Workspace, file: Path) -> None:
    """A signal may come just after the rows are committed."""
    with suppress(InputError, OSError), workspace.database.read() as session:
        _check_is_empty(workspace, session)
        file.unlink(missing_ok=True)
        file.parent.rmdir()


@contextmanager
def _staging_beside(target: Path) -> Iterator[Path]:
    """Beside the target, so that a workspace on a full disk can still be saved to another."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for mark in target.parent.glob(f"*.unfinished-*/{IN_USE_FILE}"):
        # What a killed backup left. One that is only starting has no database yet.
        with suppress(OSError):
            if mark.with_name(DATABASE_FILE).exists():
                FileLock(mark).acquire(timeout=0).lock.release()
                shutil.rmtree(mark.parent)
    with (
        TemporaryDirectory(prefix=f"{target.name}.unfinished-", dir=target.parent) as folder,
        FileLock(Path(folder, IN_USE_FILE)),
    ):
        yield Path(folder).resolve()


def _publish(archive: Path, target: Path) -> None:
    """Of two backups to one name, only one can create it. An empty file, such as `mktemp` makes, gives way."""
    with archive.open("rb+") as whole:
        os.fsync(whole.fileno())
    with suppress(FileNotFoundError):
        if not target.stat().st_size:
            target.unlink()
    try:
        with target.open("xb") as claim:
            claim.write(b"Epith is putting a backup here.")
    except FileExistsError as error:
        raise _taken(target) from error
    try:
        rename_durably(archive, target)
    finally:
        if archive.exists():
            target.unlink()


def _taken(target: Path) -> InputError:
    return InputError(f"{target} already exists. Give the backup a new name, so that no earlier one is lost.")


def _kept(session: Session) -> list[_Kept]:
    images = select(Image.name, Image.location, Image.content_hash, Image.scene).where(~Image.in_place)
    models = session.execute(select(StoredModel.name, StoredModel.content_hash))
    return [
        *(_Kept(f"The model {name}", f"models/{each}.safetensors", each) for name, each in models),
        *(_Kept(*row) for row in session.execute(images)),
    ]


def _is_whole(snapshot: Database) -> bool:
    """SQLite's check does not look inside long values, so every mask is unpacked too."""
    with suppress(StorageError, zstandard.ZstdError), snapshot.read() as session:
        for table in (Chunk, EditChunk):
            for packed in session.scalars(
                select(table.data).where(table.data.is_not(None)).execution_options(yield_per=1000)
            ):
                zstandard.decompress(packed or b"")
        return bool(session.scalar(text("PRAGMA integrity_check")) == "ok")
    return False


def _drop_images_deleted_meanwhile(workspace: Workspace, snapshot: Session) -> None:
    """Drop from the snapshot the images deleted during the backup, whose files may not have been copied."""
    with workspace.database.read() as session:
        remaining = set(session.scalars(select(Image.id)))
    for image in snapshot.scalars(select(Image).where(~Image.in_place)).all():
        if image.id not in remaining:
            snapshot.delete(image)


def _contents(session: Session, sound: set[_Kept]) -> Contents:
    in_place = session.scalars(select(Image.in_place)).all()
    return Contents(len(in_place), sum(in_place), [each.name for each in _kept(session) if each not in sound])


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
    if not _is_whole(snapshot):
        raise ValueError("its database is damaged")
    with snapshot.read() as session:
        for location in session.scalars(select(Image.location).where(~Image.in_place)):
            _check_stays_inside(location)
        # Files are found, and deleted, by these.
        for content_hash in session.scalars(select(Image.content_hash).union(select(StoredModel.content_hash))):
            if not re.fullmatch("[0-9a-f]+", content_hash):
                raise ValueError("its database is damaged")
