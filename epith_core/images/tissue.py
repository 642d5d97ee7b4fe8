"""Where an image holds anything but bare glass. It errs towards tissue: the network has the last word there."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.images.rgb import WHITE, Pixels
from epith_core.images.source import ImageSource
from epith_core.scale import is_slide

CELL_MICRONS = 8.0
MOST_CELLS = 16_000_000
TILE_CELLS = 512
LEAST_CONTRAST = 3
"""The least difference between neighbouring cells, out of 255. Glass is smooth; the palest tissue is not."""
LEAST_TINT = 3
"""The least difference between a bright cell's channels. Bubbles, cracks and a coverslip's edge are grey."""
LEAST_STAIN = 16
"""So much pink is tissue even where it is smooth."""
LEAST_TINTED_SHARE_OF_SLIDE, LEAST_TINTED_SHARE_OF_PICTURE = 0.02, 0.67
"""If less of what is textured is tinted, the image is taken to be black and white, and grey counts as tissue.

A slide may be mostly dirty glass. A black-and-white picture may carry large coloured arrows and letters.
"""
PAINT_TOLERANCE = 24
"""A cell this close to pure red, yellow, green, cyan, blue or magenta was drawn, not stained."""
PAINT_EDGE_CELLS = 2
WIDEST_LUMEN_MICRONS = 320.0
RIM_MICRONS = 16.0
LARGEST_DUST_UM2 = 4000.0

CellGrid = NDArray[np.uint8]


@dataclass(frozen=True)
class Tissue:
    """1 for tissue, in cells of `downsample` image pixels."""

    cells: CellGrid
    downsample: float

    def read(self, box: Box, downsample: float) -> CellGrid:
        """The tissue in `box`, which is in the image's grid of that downsample."""
        ratio = downsample / self.downsample
        rows = ((np.arange(box.top, box.bottom) + 0.5) * ratio).astype(np.intp)
        columns = ((np.arange(box.left, box.right) + 0.5) * ratio).astype(np.intp)
        return self.cells.take(rows, 0, mode="clip").take(columns, 1, mode="clip")

    def touched(self, grid: Size, downsample: float) -> NDArray[np.bool_]:
        """Which cells of a coarser grid hold any tissue."""
        cells, ratio = self.cells, downsample / self.downsample
        for axis, count in enumerate(grid.box.shape):
            edges = np.arange(count + 1) * ratio
            firsts, lasts = edges[:-1].astype(np.intp), np.ceil(edges[1:]).astype(np.intp) - 1
            within = np.maximum.reduceat(cells, firsts.clip(max=cells.shape[axis] - 1), axis)
            cells = within | cells.take(lasts, axis, mode="clip")
        return cells.astype(bool)


def find_tissue(image: ImageSource, microns_per_pixel: float, readers: Executor) -> Tissue:
    # A power of two is a level that the file has, or that halving gives without resampling.
    octaves = max(round(math.log2(CELL_MICRONS / microns_per_pixel)), math.log2(image.size.area / MOST_CELLS) / 2, 0)
    downsample = 2 ** math.ceil(octaves)
    grid, cell_microns = image.size.reduced(downsample).box, downsample * microns_per_pixel
    signs = np.empty((3, *grid.shape), np.uint8)

    def look(tile: Box) -> None:
        context = tile.grow(PAINT_EDGE_CELLS).intersect(grid)
        signs[:, *tile.slices_in(grid)] = _signs(image.read(context, downsample))[:, *tile.slices_in(context)]

    list(readers.map(look, grid.tiles(TILE_CELLS)))
    textured, tinted, scanned = signs
    least_share = LEAST_TINTED_SHARE_OF_SLIDE if is_slide(image.size) else LEAST_TINTED_SHARE_OF_PICTURE
    cells = tinted if np.count_nonzero(tinted) >= least_share * np.count_nonzero(textured) else textured
    cells = _without_dust(cells, min(LARGEST_DUST_UM2 / cell_microns**2, cells.size / 100))
    closed = cv2.morphologyEx(cells, cv2.MORPH_CLOSE, _square(WIDEST_LUMEN_MICRONS / 2 / cell_microns))
    return Tissue(scanned & np.asarray(cv2.dilate(closed, _square(RIM_MICRONS / cell_microns)), np.uint8), downsample)


def _signs(pixels: Pixels) -> NDArray[np.bool_]:
    """What is textured, what is coloured as tissue is, and what is not the pure white of unscanned areas."""
    red, green, blue = cv2.split(pixels)
    dimmer = cv2.min(red, blue)
    textured = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, _square(1)) >= LEAST_CONTRAST
    tinted = cv2.max(cv2.absdiff(red, green), cv2.absdiff(blue, green)) >= LEAST_TINT + (WHITE - green) // 16
    stained = cv2.subtract(dimmer, green) >= LEAST_STAIN
    natural = ~_near_paint(red, green, blue)
    return np.stack([textured & natural, (textured & tinted | stained) & natural, cv2.min(dimmer, green) < WHITE])


def _near_paint(*channels: cv2.typing.MatLike) -> NDArray[np.bool_]:
    values = np.stack(channels)
    off, on = values <= PAINT_TOLERANCE, values >= WHITE - PAINT_TOLERANCE
    is_pure = (off | on).all(axis=0) & off.any(axis=0) & on.any(axis=0)
    return cv2.dilate(np.asarray(is_pure, np.uint8), _square(PAINT_EDGE_CELLS)) > 0


def _without_dust(cells: CellGrid, largest_cells: float) -> CellGrid:
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(cells)
    kept = statistics[:, cv2.CC_STAT_AREA] > largest_cells
    kept[0] = False
    return np.asarray(kept.astype(np.uint8)[np.asarray(labels, np.int32)], np.uint8)


def _square(radius: float) -> CellGrid:
    return np.ones((2 * math.ceil(radius) + 1,) * 2, np.uint8)
