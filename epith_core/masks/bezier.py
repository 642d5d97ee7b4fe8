"""The EpithNet paper's smoothing: quadratic Bézier curves from midpoint to midpoint of an outline."""

import numpy as np
import shapely
from numpy.typing import NDArray

from epith_core.geometry import Size
from epith_core.masks.outlines import to_polygons, to_raster
from epith_core.masks.raster import Raster

_STEPS = np.linspace(0, 1, 8, endpoint=False)[None, :, None]
_FEWEST_CONTROL_POINTS = 12


def smooth(mask: Raster, spacing_px: float) -> Raster:
    """Redraw every outline of a 0/1 mask through control points `spacing_px` apart."""
    polygons = []
    for polygon in to_polygons(mask):
        shell, *holes = (_curve(ring, spacing_px, mask.size) for ring in shapely.get_rings(polygon))
        polygons.append(shapely.Polygon(shell, holes))
    return to_raster(polygons, mask.size)


def _curve(ring: shapely.LinearRing, spacing_px: float, size: Size) -> NDArray[np.float64]:
    corners = shapely.get_coordinates(ring)
    travelled = np.append(0, np.abs(np.diff(corners, axis=0)).sum(axis=1).cumsum())
    count = max(_FEWEST_CONTROL_POINTS, round(travelled[-1] / spacing_px))
    # Where the image's edge cuts the tissue, the corner is real: a doubled control point keeps it sharp.
    cuts = travelled[:-1][((corners == 0) | (corners == size)).any(axis=1)[:-1]]
    stops = np.sort(np.concatenate([np.linspace(0, travelled[-1], count, endpoint=False), cuts, cuts]))
    controls = np.stack([np.interp(stops, travelled, axis) for axis in corners.T], axis=1)[:, None]
    starts, ends = (controls + np.roll(controls, 1, axis=0)) / 2, (controls + np.roll(controls, -1, axis=0)) / 2
    curve: NDArray[np.float64] = (1 - _STEPS) ** 2 * starts + 2 * _STEPS * (1 - _STEPS) * controls + _STEPS**2 * ends
    return curve.reshape(-1, 2)
