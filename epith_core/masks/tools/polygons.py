"""Polygons that add or erase, and that can be adjusted after they have been applied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from epith_core.masks.chunkwise import combine
from epith_core.masks.mask import OUTLINE, apply_patch, replacing
from epith_core.masks.outlines import to_raster
from epith_core.masks.raster import Raster
from epith_core.masks.tools.operations import ADD, ERASE


@dataclass(frozen=True)
class DrawnPolygon:
    corners: NDArray[np.float64]
    erases: bool


def redraw(original: Raster, before: Sequence[DrawnPolygon], after: Sequence[DrawnPolygon]) -> Raster:
    """The patch from `original` with some polygons on it to `original` with others. Later polygons lie on top.

    It touches only the pixels in which the two differ, so that other edits made in the meantime stay.
    """
    old, new = _drawn_on(original, before), _drawn_on(original, after)
    for key, packed in original.chunks.items():
        if old.chunks.get(key) is packed is new.chunks.get(key):
            del old.chunks[key], new.chunks[key]
    return combine(lambda was, wanted: (was != wanted) * replacing(wanted, OUTLINE), old, new)


def _drawn_on(original: Raster, polygons: Sequence[DrawnPolygon]) -> Raster:
    mask = original.copy()
    for polygon in polygons:
        apply_patch(mask, to_raster([shapely.Polygon(polygon.corners)], mask.size, ERASE if polygon.erases else ADD))
    return mask
