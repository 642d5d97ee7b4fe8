"""What a mask's pixels mean, and the patch: the one way in which a draft changes.

A mask is a `Raster` whose pixels hold four flags. A predicted mask uses only EPITHELIUM, so it reads as 0 and 1.
A patch is a `Raster` of the same size whose pixels say which flags to clear and then to set; 0 changes nothing.
"""

import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Size
from epith_core.masks.raster import Bytes2D, ChunkKey, Raster

EPITHELIUM = 1
IGNORED = 2
UNREVIEWED = 4
"""Outside the regions of a slide that someone has reviewed. Drawing there does not clear it."""
PAINTED = 8
"""A person decided this very pixel, so no automatic tool may overrule it."""
UNKNOWN = IGNORED | UNREVIEWED
ALL_FLAGS = EPITHELIUM | UNKNOWN | PAINTED


def is_epithelium(pixels: Bytes2D) -> NDArray[np.bool_]:
    """Where epithelium is drawn. Only the part that `is_known` may train or score."""
    return (pixels & EPITHELIUM).view(np.bool_)


def is_known(pixels: Bytes2D) -> NDArray[np.bool_]:
    return (pixels & UNKNOWN) == 0  # type: ignore[no-any-return]


def blank_mask(size: Size, *, slide: bool) -> Raster:
    return Raster(size, UNREVIEWED if slide else 0)


def operation(*, clear: int = 0, set_: int = 0) -> int:
    """The patch value that clears some flags and then sets some."""
    return clear << 4 | set_


def replacement(current: Raster, wanted: Raster, flags: int = ALL_FLAGS) -> Raster:
    """The patch that makes those flags of `current` equal to `wanted`'s."""
    patch = Raster(current.size)
    for key in keys_of(current, wanted, flags=flags):
        patch.set_chunk(key, wanted.chunk(key) & np.uint8(flags) | np.uint8(operation(clear=flags)))
    return patch


def keys_of(*rasters: Raster, flags: int = 0xFF) -> list[ChunkKey]:
    """The chunks in which rasters of one size can differ in those flags."""
    if len({raster.fill & flags for raster in rasters}) > 1:
        return list(rasters[0].keys_in(rasters[0].size.box))
    return sorted({key for raster in rasters for key in raster.chunks})


def apply_patch(mask: Raster, patch: Raster) -> dict[ChunkKey, bytes | None]:
    """Change `mask` in place. Returns the chunks that changed, as they were; None stands for an absent one."""
    previous: dict[ChunkKey, bytes | None] = {}
    for key in patch.chunks:
        before, operations = mask.chunk(key), patch.chunk(key)
        after = before & ~(operations >> np.uint8(4)) | operations & np.uint8(ALL_FLAGS)
        if not np.array_equal(before, after):
            previous[key] = mask.chunks.get(key)
            mask.set_chunk(key, after)
    return previous


def count_flags(mask: Raster, flags: int, equal_to: int) -> int:
    """Count the pixels for which `pixel & flags` is `equal_to`."""
    stored = sum(np.count_nonzero(mask.chunk(key) & flags == equal_to) for key in mask.chunks)
    absent = mask.size.area - sum(mask.chunk_box(key).size.area for key in mask.chunks)
    return int(stored) + (absent if mask.fill & flags == equal_to else 0)


def count_differences(first: Raster, second: Raster, flags: int = EPITHELIUM | UNKNOWN) -> int:
    keys = keys_of(first, second)
    if first.fill == second.fill:
        keys = [key for key in keys if first.chunks.get(key) != second.chunks.get(key)]
    return int(sum(np.count_nonzero((first.chunk(key) ^ second.chunk(key)) & flags) for key in keys))
