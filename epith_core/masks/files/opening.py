"""Opens a mask in any of the formats."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from epith_core.errors import InputError
from epith_core.limits import MAX_FILE_BYTES, MAX_VERTICES
from epith_core.masks.chunkwise import combine
from epith_core.masks.files.classes import BLACK, ClassRoles, Role, listed
from epith_core.masks.files.contents import MaskFile
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.mask import EPITHELIUM
from epith_core.masks.raster import Raster

if TYPE_CHECKING:
    from epith_core.masks.files.drawing import Drawing

OUTLINE_SUFFIXES = (".geojson", ".json", ".xml", ".roi", ".zip")


def is_outlines(path: Path) -> bool:
    return path.suffix.lower() in OUTLINE_SUFFIXES


def open_mask(path: Path) -> MaskFile:
    """Open one image's mask file. Each format's reader is imported only when needed, as it is slow to load."""
    if not is_outlines(path):
        from epith_core.masks.files.class_picture import ClassPicture

        with _reading(path):
            return ClassPicture(path)
    first, *others = open_outlines(path)
    if others:
        raise InputError(f"{path.name} holds the outlines of {len(others) + 1:,} images. Import it with them.")
    return first


def open_outlines(path: Path) -> list[Drawing]:
    """A drawing for each image that the file covers."""
    with _reading(path):
        if path.suffix.lower() in (".roi", ".zip"):
            from epith_core.masks.files.imagej_import import read_rois

            return [read_rois(path)]
        if path.suffix.lower() == ".xml":
            from epith_core.masks.files.xml_import import read_xml

            _check_vertices(path, opener=b"<")
            return read_xml(path)
        from epith_core.masks.files.json_import import read_json

        _check_vertices(path, opener=b"[")
        return read_json(path)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is larger than the limit of {MAX_FILE_BYTES // 1024**3} GB.")
        yield
    except OSError as error:
        raise InputError(f"{path.name} could not be read: {error.strerror}.") from error
    except MemoryError as error:
        raise _too_large(path.name) from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name} needs more memory than is free. Export fewer objects or pixels.")


def read_mask(path: Path, grid: MaskGrid, roles: ClassRoles | None = None) -> Raster:
    """Read a single mask file onto a grid, taking its outlines as complete."""
    file = open_mask(path)
    return draw_checked(file, grid, (roles or ClassRoles()).completed([file.classes]), complete=True)[0]


def draw_checked(file: MaskFile, grid: MaskGrid, roles: ClassRoles, complete: bool) -> tuple[Raster, list[str]]:
    """The mask and the notices about it. It is refused if it does not fit, or has a class without a role."""
    notices = file.check(grid)
    if unclear := roles.undecided(file.classes):
        raise InputError(
            f"{file.name}: it is not clear which class is epithelium ({listed(unclear)}). "
            "Say which with --epithelium, --label or --other."
        )
    if left_out := [name for name in file.classes if roles.of(name) == Role.LEFT_OUT]:
        if len(left_out) == len(file.classes):
            raise InputError(f"{file.name} has only classes that are left out ({listed(left_out)}). See --epithelium.")
        notices.append(f"{file.name}: classes left out: {listed(left_out)}.")
    try:
        return file.draw(grid, roles, complete), notices
    except MemoryError as error:
        raise _too_large(file.name) from error


def flagged(mask: Raster, file: MaskFile, grid: MaskGrid, flag: int, *, instead_of: int = 0) -> Raster:
    """`mask` with a flag set, and others cleared, wherever `file` has anything but background."""
    everything = ClassRoles(dict.fromkeys(set(file.classes) - {BLACK}, Role.EPITHELIUM))
    marked, _ = draw_checked(file, grid, everything, complete=True)
    return combine(
        lambda pixels, marks: np.where(marks & EPITHELIUM, pixels & ~np.uint8(instead_of) | flag, pixels), mask, marked
    )


def _check_vertices(path: Path, opener: bytes) -> None:
    """Refuse a file with too many vertices before parsing it, by counting the character that begins each."""
    count = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 18), b""):
            count += block.count(opener)
            if count > MAX_VERTICES:
                raise InputError(f"{path.name} has more than {MAX_VERTICES:,} vertices. Export fewer objects.")
