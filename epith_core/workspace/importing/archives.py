"""Zip archives: Epith's own exports and those of annotation programs, which are imported as the folders they hold."""

import shutil
import zlib
from enum import Enum, auto
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from epith_core.errors import InputError
from epith_core.limits import MAX_FILE_BYTES
from epith_core.workspace.exporting.manifest import MANIFEST_NAME
from epith_core.workspace.home import DATABASE_FILE

_UNREADABLE = (BadZipFile, OSError, EOFError, RuntimeError, NotImplementedError, ValueError, zlib.error)


class Archive(Enum):
    SELECTIONS = auto()
    """ImageJ's outlines of one image."""
    EXPORT = auto()
    BACKUP = auto()
    OTHER = auto()


def kind_of_archive(path: Path) -> Archive:
    try:
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    except _UNREADABLE:
        return Archive.OTHER
    if names and all(name.lower().endswith(".roi") for name in names):
        return Archive.SELECTIONS
    if DATABASE_FILE in names:
        return Archive.BACKUP
    return Archive.EXPORT if any(Path(name).name == MANIFEST_NAME for name in names) else Archive.OTHER


def unpack(path: Path, target: Path) -> None:
    """No member leaves `target`, or grows past its stated size: `zipfile` sees to both."""
    target.mkdir(parents=True)
    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > min(MAX_FILE_BYTES, shutil.disk_usage(target).free // 2):
                raise InputError(
                    f"{path.name} holds {size / 1024**3:,.1f} GB, too much to unpack here. Unpack it yourself."
                )
            archive.extractall(target)
    except _UNREADABLE as error:
        raise InputError(f"{path.name} is damaged, locked or not a zip archive. Unpack it yourself.") from error
