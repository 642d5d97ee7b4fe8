"""Corrects what names suggest by the content: x.png may be the mask of x.jpg, and S12-GT.jpg a picture."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyvips

from epith_core.errors import InputError
from epith_core.masks.files.class_picture import ClassPicture
from epith_core.masks.files.classes import BLACK
from epith_core.masks.files.names import stem_of
from epith_core.scale import SLIDE_PIXELS
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import names_and_sizes
from epith_core.workspace.importing.finding import FileKind, Found, name_key

_MAY_BE_A_MASK = {".png", ".bmp", ".tif", ".tiff"}
_FEW = 8
_ROWS_GLANCED_AT = 4
_LARGEST_MASK_LOOKED_INTO_BYTES = 64 * 1024**2


def settled_by_content(files: list[Found], workspace: Workspace) -> list[Found]:
    if not any(found.by_ending or found.path.suffix.lower() in _MAY_BE_A_MASK for found in files):
        return files
    names = Counter(found.keys[0] for found in files if found.kind == FileKind.IMAGE)
    stored_files = names_and_sizes(workspace)
    stored_names = {name_key(stem_of(name)) for name, _ in stored_files}
    masked = {key for found in files if found.kind == FileKind.MASK for key in found.keys}

    def settled(found: Found) -> Found:
        if found.kind == FileKind.IMAGE and found.path.suffix.lower() in _MAY_BE_A_MASK and found.path.is_file():
            size, key = found.path.stat().st_size, found.keys[0]
            may_be = size <= _LARGEST_MASK_LOOKED_INTO_BYTES and (found.path.name, size) not in stored_files
            has_namesake = names[key] > 1 or key in stored_names
            # A drawing that comes with a mask of its own is an image, however few its colours.
            if may_be and (has_namesake or key not in masked) and _is_mask(found.path, has_namesake=has_namesake):
                return replace(found, kind=FileKind.MASK, by_content=True)
        if found.by_ending and not any(key in names or key in stored_names for key in found.keys[1:]):
            return found if _as_mask(found.path) else replace(found, kind=FileKind.IMAGE)
        return found

    return [settled(found) for found in files]


def _is_mask(path: Path, *, has_namesake: bool) -> bool:
    """A picture of one colour may be blank glass. One with soft edges counts only beside an image of its name."""
    mask = _as_mask(path) if has_namesake or _begins_flat(path) else None
    if mask is None:
        return False
    return 1 < mask.value_count <= _FEW or (has_namesake and BLACK in mask.classes and len(mask.classes) <= _FEW)


def _begins_flat(path: Path) -> bool:
    """A glance at the first rows, which spares decoding every photograph twice."""
    try:
        image = pyvips.Image.new_from_source(pyvips.Source.new_from_file(str(path)), "", access="sequential")
        if image.width * image.height > SLIDE_PIXELS or (image.get_typeof("n-pages") and image.get("n-pages") > 1):
            return False
        rows = pyvips.Region.new(image).fetch(0, 0, image.width, min(_ROWS_GLANCED_AT, image.height))
    except pyvips.Error:  # Other decoders take what it does not.
        return True
    pixel_bytes = len(rows) // (image.width * min(_ROWS_GLANCED_AT, image.height))
    return len(np.unique(np.frombuffer(rows, f"V{pixel_bytes}"))) <= _FEW


def _as_mask(path: Path) -> ClassPicture | None:
    try:
        return ClassPicture(path)
    except InputError, MemoryError:
        return None
