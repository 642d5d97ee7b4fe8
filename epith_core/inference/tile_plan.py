"""Chooses the tiles that cover an image's tissue with the least work. Boxes are in the network's input pixels."""

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.images.tissue import Tissue
from epith_core.inference.tiling import Tiling, round_up

GRAIN_PX = 16
"""How closely a tile fits the tissue."""
CELL_PX = 96
"""Tiles are cut apart on a grid of this size."""
GLASS_MARGIN_PX = 64
"""How much bare glass the network sees around the tissue. More hardly changes an outline, but less can."""
TILE_OVERHEAD_PX = 20_000
"""What it costs to start on a tile, as the pixels that could be computed in that time."""
FULL_ENOUGH = 0.8
"""A tile with this share of wanted cells is not worth cutting."""
CUTS_TRIED = 7

CellList = NDArray[np.intp]
"""2 × N: the columns, then the rows, of cells."""


class TilePlan:
    """It keeps track of what is done, so that the rest can be planned again in smaller tiles."""

    def __init__(self, tiling: Tiling, tissue: Tissue, downsample: float) -> None:
        """`downsample` is the number of the tissue's image pixels to one of the network's."""
        self._tiling, self._grain_px = tiling, round_up(GRAIN_PX, tiling.alignment)
        self.cell_px = round_up(CELL_PX, self._grain_px)
        self._glass_px = max(round_up(GLASS_MARGIN_PX, tiling.alignment), tiling.border)
        size = tiling.image.size
        grains = tissue.touched(size.reduced(self._grain_px), downsample * self._grain_px).view(np.uint8)
        self._grains = Tissue(grains, self._grain_px)
        self._wanted = self._grains.touched(size.reduced(self.cell_px), self.cell_px)
        self.cells_left = int(self._wanted.sum())

    def tiles(self, most_pixels: int) -> list[Box]:
        """They cover the tissue that is left, with as little else as pays, and their windows are within the limit."""
        # Pieces of tissue whose margins would overlap are planned together.
        reach = self._tiling.margin // self.cell_px + 1
        near = cv2.dilate(self._wanted.view(np.uint8), np.ones((reach, reach), np.uint8))
        _, groups, statistics, _ = cv2.connectedComponentsWithStats(near)
        tiles = []
        for group, (left, top, width, height, _) in enumerate(statistics.tolist()[1:], 1):
            around = np.s_[top : top + height, left : left + width]
            rows, columns = np.nonzero(self._wanted[around] & (groups[around] == group))
            tiles += self._cover(np.stack([columns + left, rows + top]), most_pixels)
        return tiles

    def window(self, tile: Box) -> Box:
        """All the tissue that can affect the tile, and some glass around that."""
        whole = self._tiling.window(tile)
        return self._tissue_in(whole).grow(self._glass_px).intersect(whole)

    def tick_off(self, tile: Box) -> None:
        done = self._wanted[tile.scaled(1 / self.cell_px).slices_in(self._tiling.image)]
        self.cells_left -= int(done.sum())
        done[:] = False

    def _tissue_in(self, box: Box) -> Box:
        grains = box.intersect(self._tiling.whole).scaled(1 / self._grain_px)
        left, top, width, height = cv2.boundingRect(self._grains.cells[grains.slices_in(self._tiling.image)])
        left, top = grains.left + left, grains.top + top
        return Box(left, top, left + width, top + height).scaled(self._grain_px)

    def _tile(self, cells: CellList) -> Box:
        around = Box(*cells.min(1).tolist(), *(cells.max(1) + 1).tolist()).scaled(self.cell_px)
        return self._tissue_in(around).intersect(self._tiling.whole)

    def _cost(self, tiles: Iterable[Box]) -> int:
        return sum(self.window(tile).size.area + TILE_OVERHEAD_PX for tile in tiles)

    def _cover(self, cells: CellList, most_pixels: int) -> list[Box]:
        tile, count = self._tile(cells), cells.shape[1]
        fits = self.window(tile).size.area <= most_pixels
        if count == 1 or (fits and count >= FULL_ENOUGH * tile.scaled(1 / self.cell_px).size.area):
            return [tile]
        if fits:
            parts = min(_cuts(cells), key=lambda parts: self._cost(map(self._tile, parts)))
        else:
            parts = self._halves(cells, most_pixels)
        tiles = [each for part in parts for each in self._cover(part, most_pixels)]
        return [tile] if fits and self._cost([tile]) <= self._cost(tiles) else tiles

    def _halves(self, cells: CellList, most_pixels: int) -> tuple[CellList, CellList]:
        """Across the longer side, between two of the equal parts that it needs."""
        along = cells[np.ptp(cells, axis=1).argmax()]
        length, most = np.ptp(along) + 1, max(1, (math.isqrt(most_pixels) - 2 * self._tiling.margin) // self.cell_px)
        parts = max(2, math.ceil(length / most))
        return _split(cells, along < along.min() + length * (parts // 2) // parts)


def _cuts(cells: CellList) -> Iterator[tuple[CellList, CellList]]:
    for along in cells:
        for at in np.unique(np.linspace(along.min(), along.max() + 1, CUTS_TRIED + 2).astype(int)[1:-1]):
            if at > along.min():
                yield _split(cells, along < at)


def _split(cells: CellList, first: NDArray[np.bool_]) -> tuple[CellList, CellList]:
    return cells[:, first], cells[:, ~first]
