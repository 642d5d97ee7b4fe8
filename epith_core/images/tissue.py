"""Where an image holds anything but bare glass. It errs towards tissue: the network has the last word there."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.images.colour import Pixels
from epith_core.images.source import ImageSource

CELL_MICRONS = 8.0
MOST_CELLS = 16_000_000
TILE_CELLS = 512
LEAST_CONTRAST = 8
"""Between neighbouring cells, out of 255. Glass is smooth, whatever its shade; the palest tissue is not."""
LEAST_STAIN = 24
WIDEST_LUMEN_MICRONS = 320.0
RIM_MICRONS = 16.0
LARGEST_DUST_UM2 = 6400.0

Cells = NDArray[np.uint8]


@dataclass(frozen=True)
class Tissue:
    """1 for tissue, in cells of `downsample` image pixels."""

    cells: Cells
    downsample: float

    def read(self, box: Box, downsample: float) -> Cells:
        """`box` is in the image's grid of that downsample; each of its cells takes what lies at its centre."""
        ratio = downsample / self.downsample
        rows = ((np.arange(box.top, box.bottom) + 0.5) * ratio).astype(np.intp)
        columns = ((np.arange(box.left, box.right) + 0.5) * ratio).astype(np.intp)
        return self.cells.take(rows, 0, mode="clip").take(columns, 1, mode="clip")

    def touched(self, grid: Size, downsample: float) -> NDArray[np.bool_]:
        """Which cells of a coarser grid hold any tissue."""
        cells = self.cells
        for axis, count in enumerate(grid.box.shape):
            edges = (
                (np.arange(count + 1) * (downsample / self.downsample)).astype(np.intp).clip(0, cells.shape[axis] - 1)
            )
            cells = np.maximum.reduceat(cells, edges[:-1], axis) | cells.take(edges[1:], axis)
        return cells.astype(bool)


def find_tissue(image: ImageSource, microns_per_pixel: float, readers: Executor) -> Tissue:
    # A power of two is a level that the file has, or that halving gives without resampling.
    octaves = max(round(math.log2(CELL_MICRONS / microns_per_pixel)), math.log2(image.size.area / MOST_CELLS) / 2, 0)
    downsample = 2 ** math.ceil(octaves)
    grid, cell_microns = image.size.reduced(downsample).box, downsample * microns_per_pixel
    cells = np.empty(grid.shape, np.uint8)

    def mark(tile: Box) -> None:
        context = tile.grow(1).intersect(grid)
        cells[tile.slices_in(grid)] = _is_not_glass(image.read(context, downsample))[tile.slices_in(context)]

    list(readers.map(mark, grid.tiles(TILE_CELLS)))
    cells = _without_dust(cells, LARGEST_DUST_UM2 / cell_microns**2)
    cells = np.asarray(cv2.morphologyEx(cells, cv2.MORPH_CLOSE, _square(WIDEST_LUMEN_MICRONS / 2 / cell_microns)))
    return Tissue(np.asarray(cv2.dilate(cells, _square(RIM_MICRONS / cell_microns)), np.uint8), downsample)


def _is_not_glass(pixels: Pixels) -> NDArray[np.bool_]:
    red, green, blue = cv2.split(pixels)
    contrast = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, _square(1))
    stain = cv2.subtract(cv2.min(red, blue), green)
    return (contrast >= LEAST_CONTRAST) | (stain >= LEAST_STAIN)


def _without_dust(cells: Cells, largest_cells: float) -> Cells:
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(cells)
    kept = statistics[:, cv2.CC_STAT_AREA] > min(largest_cells, cells.size / 100)
    kept[0] = False
    return np.asarray(kept.astype(np.uint8)[labels], np.uint8)


def _square(radius: float) -> Cells:
    return np.ones((2 * math.ceil(radius) + 1,) * 2, np.uint8)
