"""Brush strokes and rectangles. A pixel is touched when its centre is."""

from collections.abc import Sequence

import numpy as np
import shapely

from epith_core.geometry import Box, Size
from epith_core.masks.outlines import to_raster
from epith_core.masks.raster import Raster

Point = tuple[float, float]

SMALLEST_RADIUS_PX = 0.71
"""Reaches a pixel's centre from anywhere inside it, so that no dab is without effect."""


def swept_area(points: Sequence[Point], radius_px: float) -> shapely.Geometry:
    path = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
    return path.buffer(max(radius_px, SMALLEST_RADIUS_PX), quad_segs=32)


def stroke(size: Size, points: Sequence[Point], radius_px: float, value: int, *, fill_loops: bool = False) -> Raster:
    area = swept_area(points, radius_px)
    if fill_loops:
        area = shapely.multipolygons(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(area))))
    return to_raster([area], size, value)


def rectangle(size: Size, box: Box, value: int) -> Raster:
    patch = Raster(size)
    for key in patch.keys_in(box):
        part = patch.chunk_box(key).intersect(box)
        patch.write(part, np.full(part.shape, value, np.uint8))
    return patch
