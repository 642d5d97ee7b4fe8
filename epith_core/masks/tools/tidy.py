"""Filling holes and removing specks."""

import numpy as np
import shapely
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.chunkwise import combine
from epith_core.masks.components import Components, holes, objects
from epith_core.masks.mask import EPITHELIUM, PAINTED, operation
from epith_core.masks.raster import Raster
from epith_core.masks.tools.operations import ADD, patch_where


def fill_hole_at(mask: Raster, x: int, y: int) -> Raster:
    """Of any size, and whoever made it. The patch is empty if the pixel is in no hole."""
    found, pixel = holes(mask), Box(x, y, x + 1, y + 1)
    around = (found.bounds[:, :2] <= (x, y)).all(axis=1) & (found.bounds[:, 2:] > (x, y)).all(axis=1)
    for number in np.flatnonzero(around).tolist():
        if (hole := found.one(number)).read(pixel).any():
            return patch_where(hole, ADD)
    return Raster(mask.size)


def fill_holes(mask: Raster, within: shapely.Polygon, max_area_px: float) -> Raster:
    """The small holes that lie wholly in an area. Only that and one pixel around it need be true in `mask`."""
    return _where_small(holes(mask), within, max_area_px, operation(set_=EPITHELIUM))


def remove_specks(mask: Raster, within: shapely.Polygon, max_area_px: float) -> Raster:
    """As `fill_holes`, for objects."""
    return _where_small(objects(mask), within, max_area_px, operation(clear=EPITHELIUM))


def _where_small(found: Components, within: shapely.Polygon, max_area_px: float, value: int) -> Raster:
    def unless_painted(selected: NDArray[np.uint8], flags: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return selected * (flags & PAINTED == 0) * np.uint8(value)

    inside = shapely.covers(within, shapely.box(*found.bounds.T))
    return combine(unless_painted, found.select(inside & (found.areas_px <= max_area_px)), found.mask)
