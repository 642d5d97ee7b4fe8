"""What a mask's pixels mean, and the patch: the one way in which a draft changes.

A mask is a `Raster` whose pixels hold four flags in their low bits, and the code of a label in their high bits. Only
epithelium has a label. A patch is a `Raster` of the same size whose pixels each name an `operation`; 0 changes nothing.
"""

from collections import Counter
from functools import lru_cache

import numpy as np
import zstandard
from numpy.typing import NDArray

from epith_core.geometry import Size
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.raster import Bytes2D, ChunkKey, Raster

EPITHELIUM = 1
IGNORED = 2
UNREVIEWED = 4
"""Outside the regions of a slide that someone has reviewed. Drawing there does not clear it."""
PAINTED = 8
"""A person decided this very pixel, so no automatic tool may overrule it."""
UNKNOWN = IGNORED | UNREVIEWED
LABEL_SHIFT = 4
LABEL = 0xF << LABEL_SHIFT
OUTLINE = EPITHELIUM | PAINTED | LABEL
"""All that a pixel says of the tissue, apart from whether it is known."""
ALL_FLAGS = OUTLINE | UNKNOWN


def _operations() -> list[tuple[int, int]]:
    """The bits to clear, and then to set: any change of flags, and those that replace the label too."""
    of_flags = [(clear, set_) for clear in range(16) for set_ in range(16) if set_ & ~clear == 0]
    pixels = [pixel for pixel in range(len(LABEL_BY_CODE) << LABEL_SHIFT) if pixel & EPITHELIUM or not pixel & LABEL]
    return of_flags + sorted({(clear, pixel & clear) for clear in (LABEL, OUTLINE, ALL_FLAGS) for pixel in pixels})


_OPERATIONS = {bits: value for value, bits in enumerate(_operations())}
_CLEARED, _SET = np.array(list(_OPERATIONS), np.uint8).T


def is_epithelium(pixels: Bytes2D) -> NDArray[np.bool_]:
    """Where epithelium is drawn. Only the part that `is_known` may train or score."""
    return (pixels & EPITHELIUM).view(np.bool_)


def is_known(pixels: Bytes2D) -> NDArray[np.bool_]:
    return (pixels & UNKNOWN) == 0


def label_bits(label: Label | None) -> int:
    return label.code << LABEL_SHIFT if label else 0


def label_codes(pixels: Bytes2D) -> Bytes2D:
    """Each pixel's place in `LABEL_BY_CODE`."""
    return pixels >> np.uint8(LABEL_SHIFT)


def blank_mask(size: Size, *, slide: bool) -> Raster:
    return Raster(size, UNREVIEWED if slide else 0)


def operation(*, clear: int = 0, set_: int = 0) -> int:
    """The patch value that clears some flags and then sets some."""
    return _OPERATIONS[clear | set_, set_]


def replacing(wanted: Bytes2D, flags: int) -> Bytes2D:
    """The patch values that make those flags equal to `wanted`'s."""
    return np.array([_OPERATIONS.get((flags, pixel & flags), 0) for pixel in range(256)], np.uint8).take(wanted)


def patched(pixels: Bytes2D, operations: Bytes2D) -> Bytes2D:
    """The pixels after those patch values. What is not epithelium then has no label."""
    after: Bytes2D = pixels & ~_CLEARED.take(operations) | _SET.take(operations)
    return after & ((after & np.uint8(EPITHELIUM)) * np.uint8(LABEL) | np.uint8(ALL_FLAGS ^ LABEL))


def replacement(current: Raster, wanted: Raster, flags: int = ALL_FLAGS) -> Raster:
    """The patch that makes those flags of `current` equal to `wanted`'s."""
    patch = Raster(current.size)
    for key in keys_of(current, wanted, flags=flags):
        patch.set_chunk(key, replacing(wanted.chunk(key), flags))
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
        before = mask.chunk(key)
        after = patched(before, patch.chunk(key))
        if not np.array_equal(before, after):
            previous[key] = mask.chunks.get(key)
            mask.set_chunk(key, after)
    return previous


def count_flags(mask: Raster, flags: int, equal_to: int) -> int:
    """Count the pixels for which `pixel & flags` is `equal_to`."""
    return int(pixel_counts(mask)[np.arange(256) & flags == equal_to].sum())


def pixel_counts(mask: Raster) -> NDArray[np.int64]:
    """How many pixels have each value. Only chunks that were not seen before are unpacked, so a stroke costs little."""
    counts = np.zeros(256, np.int64)
    for packed, times in Counter(mask.chunks.values()).items():
        counts += times * _counts_in(packed)
    counts[mask.fill] += mask.size.area - counts.sum()
    return counts


@lru_cache(maxsize=8192)
def _counts_in(packed: bytes) -> NDArray[np.int64]:
    pixels = np.frombuffer(zstandard.decompress(packed), np.uint8)
    starts = np.append(0, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1)
    return np.bincount(pixels[starts], np.diff(starts, append=len(pixels)), 256).astype(np.int64)


def label_areas(mask: Raster) -> dict[Label | None, int]:
    """The mask pixels of known epithelium with each label that it has. None stands for epithelium without one."""
    counts = pixel_counts(mask)
    known = {label: label_bits(label) | EPITHELIUM for label in LABEL_BY_CODE}
    areas = {label: int(counts[pixel] + counts[pixel | PAINTED]) for label, pixel in known.items()}
    return {label: area for label, area in areas.items() if area}


def count_differences(first: Raster, second: Raster, flags: int = EPITHELIUM | UNKNOWN | LABEL) -> int:
    keys = keys_of(first, second)
    if first.fill == second.fill:
        keys = [key for key in keys if first.chunks.get(key) != second.chunks.get(key)]
    return int(sum(np.count_nonzero((first.chunk(key) ^ second.chunk(key)) & flags) for key in keys))
