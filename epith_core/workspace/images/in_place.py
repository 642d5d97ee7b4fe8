"""Whether a file that is read where it lies is still the one that was imported.

It is hashed again only when its size or dates have changed. The last verdict is kept in the cache folder.
"""

from contextlib import suppress
from datetime import UTC
from pathlib import Path

from epith_core.errors import EpithError
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.identity import identify, stamp_of

_SAME, _CHANGED = "same", "changed"


def is_unchanged(workspace: Workspace, image: Image, *, most_bytes_to_read: float) -> bool:
    """A file too large to read now is given the benefit of the doubt."""
    path = Path(image.location)
    stamp, record = stamp_of(path), _record(workspace, image.content_hash)
    verdict, _, checked = (record.read_text("utf-8") if record.is_file() else "").partition(" ")
    if checked == stamp:
        return verdict == _SAME
    if image.file_bytes > most_bytes_to_read or (not verdict and _is_untouched_since_import(path, image)):
        return True
    is_same = False
    with suppress(EpithError):
        is_same = any(file.content_hash == image.content_hash for file in identify(path))
    record_check(workspace, image.content_hash, stamp, is_same=is_same)
    return is_same


def record_check(workspace: Workspace, image_hash: str, stamp: str, *, is_same: bool) -> None:
    with suppress(OSError):  # Without its record, the file is merely checked again.
        workspace.folder("cache")
        _record(workspace, image_hash).write_text(f"{_SAME if is_same else _CHANGED} {stamp}", "utf-8")


def _record(workspace: Workspace, image_hash: str) -> Path:
    return workspace.home / "cache" / f"{image_hash}.checked"


def _is_untouched_since_import(path: Path, image: Image) -> bool:
    status = path.stat()
    return max(status.st_mtime, status.st_ctime) < image.imported_at.replace(tzinfo=UTC).timestamp()
