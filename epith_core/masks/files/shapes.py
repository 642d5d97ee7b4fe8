"""The areas that annotation programs draw, as valid geometries."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from epith_core.geometry import Size
from epith_core.masks.outlines import to_polygons
from epith_core.masks.raster import Raster
from epith_core.scale import is_slide

Points = NDArray[np.float64]
_FARTHEST_PX = 1e9
_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def area_within(rings: Sequence[ArrayLike]) -> shapely.Geometry:
    """The valid area of a shell and its holes, which may cross themselves. Raises `ValueError` for bad coordinates."""
    arrays = [np.array(ring, np.float64, ndmin=2, copy=None)[:, :2] for ring in rings]
    if not all((np.abs(ring) < _FARTHEST_PX).all() for ring in arrays):
        raise ValueError("a coordinate is not a place on any image")
    if not arrays or len(arrays[0]) < 3:
        return shapely.Polygon()
    polygon = shapely.Polygon(arrays[0], [hole for hole in arrays[1:] if len(hole) >= 3])
    return polygon if polygon.is_valid else shapely.make_valid(polygon, method="structure", keep_collapsed=False)


def rectangle(corners: ArrayLike) -> shapely.Geometry:
    """From two opposite corners."""
    return _in_box(corners, np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)]))


def ellipse(corners: ArrayLike) -> shapely.Geometry:
    """From two opposite corners of its box."""
    return _in_box(corners, np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1))


def area_of_pixels(pixels: NDArray[np.bool_], corner: ArrayLike = (0, 0)) -> shapely.Geometry:
    """Exactly the pixels that are set, with the array's first pixel at `corner`."""
    area = shapely.MultiPolygon(to_polygons(Raster.from_array(pixels)))
    return shapely.transform(area, lambda points: points + np.asarray(corner, np.float64))


def pixels_of_runs(lengths: Sequence[int], size: Size) -> NDArray[np.bool_]:
    """Runs that are unset and set in turn, as one long row."""
    if is_slide(size) or sum(lengths) != size.area:
        raise ValueError("the runs do not fill their picture")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def without_smaller(shapes: list[shapely.Geometry], cutters: list[shapely.Geometry]) -> list[shapely.Geometry]:
    """Cut smaller outlines out of those that they overlap: they are gaps in an area, or islands in a gap."""
    if not cutters:
        return shapes
    tree, areas = shapely.STRtree(cutters), shapely.area(cutters)
    remaining = []
    for shape in shapes:
        near = tree.query(shape, predicate="intersects")
        smaller = tree.geometries[near[areas[near] < shape.area]]
        remaining.append(shape.difference(shapely.union_all(smaller)) if len(smaller) else shape)
    return remaining


def _in_box(corners: ArrayLike, unit_shape: Points) -> shapely.Geometry:
    first, second = np.array(corners, np.float64).reshape(2, 2)
    return area_within([(first + second) / 2 + np.abs(second - first) / 2 * unit_shape])
