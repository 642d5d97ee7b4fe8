"""Writing a file so that it appears whole or not at all, even after a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from epith_core.errors import StorageError


@contextmanager
def replacing(target: Path, *, durably: bool = True) -> Iterator[Path]:
    """A path to write the new file at. It takes the target's place only if the block ends without an error.

    Without `durably` it does not wait for the disk, so a power cut may damage it.
    """
    partial = target.with_name(f".epith-{os.urandom(8).hex()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            (rename_durably if durably else Path.replace)(partial, target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"{target} could not be written: {error.strerror or error}.") from error


def rename_durably(staged: Path, target: Path) -> None:
    """Rename a file or folder into place, such that a power cut can neither damage it nor take it back."""
    for file in staged.rglob("*") if staged.is_dir() else [staged]:
        if file.is_file():
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    staged.replace(target)
    # Windows and some network disks cannot flush a folder.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
