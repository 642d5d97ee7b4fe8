"""The wand: a brush that takes only the tissue that resembles, and adjoins, what lies under its centre."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.masks.outlines import to_polygons, to_raster
from epith_core.masks.raster import Raster
from epith_core.masks.tools.brush import Point

REACH_CELLS = 48
"""The wand's radius in the grid that it works on, whatever its size on the image."""
BLUR_CELLS = 2.5
"""Enough to blend nuclei into the tissue around them."""
LEAST_TOLERANCE = 6.0
TOLERANCE_IN_DEVIATIONS = 0.75
MAX_SEEDS = 300
_CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))

ReadColours = Callable[[Box, float], NDArray[np.uint8]]
"""RGB for a box in the grid whose cells are that many mask pixels across."""


def wand(size: Size, read: ReadColours, points: Sequence[Point], radius_px: float, value: int) -> Raster:
    cell_px = max(1.0, radius_px / REACH_CELLS)
    reach = max(1, round(radius_px / cell_px))
    grid = size.reduced(cell_px)
    found = Raster(grid)
    for x, y in _seeds(np.array(points) / cell_px, reach / 4):
        box = Box(x, y, x + 1, y + 1).grow(reach).intersect(grid.box)
        if box.left <= x < box.right and box.top <= y < box.bottom:
            similar = _similar(read(box, cell_px), (x - box.left, y - box.top), reach)
            found.write(box, found.read(box) | similar)
    # Simplifying takes out the steps of the coarser grid.
    outlines = shapely.simplify(np.array(to_polygons(found), object), 0.75 if cell_px > 1 else 0)
    return to_raster(shapely.transform(outlines, lambda corners: corners * cell_px), size, value)


def _seeds(points: NDArray[np.float64], spacing: float) -> list[list[int]]:
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    stops = np.linspace(0, along[-1], min(MAX_SEEDS, int(np.ceil(along[-1] / spacing)) + 1))
    seeds = np.floor([np.interp(stops, along, axis) for axis in points.T]).T.astype(int)
    return list(seeds.tolist())


def _similar(rgb: NDArray[np.uint8], seed: tuple[int, int], reach: int) -> NDArray[np.uint8]:
    colours = cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), BLUR_CELLS)
    disc = cv2.circle(np.zeros(rgb.shape[:2], np.uint8), seed, reach, 1, -1)
    # Relative to the contrast within reach, so that pale and strong stains behave alike.
    spread = float(np.linalg.norm(cv2.meanStdDev(colours, mask=disc)[1]))
    distance = np.linalg.norm(colours - colours[seed[1], seed[0]], axis=2)
    close = (distance <= max(LEAST_TOLERANCE, TOLERANCE_IN_DEVIATIONS * spread)) & disc.view(np.bool_)
    labels = cv2.connectedComponents(close.view(np.uint8), connectivity=4)[1]
    joined = (labels == labels[seed[1], seed[0]]).view(np.uint8)
    return np.asarray(cv2.bitwise_and(cv2.morphologyEx(joined, cv2.MORPH_CLOSE, _CLOSING), disc), np.uint8)
