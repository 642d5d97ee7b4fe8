"""Cuts an image into tiles that together give what one pass over all of it would.

Boxes here are in the network's input pixels. For a network with blind cells, that one pass has a mirrored border.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.images.levels import extended
from epith_core.images.rgb import Pixels
from epith_core.images.source import ImageSource
from epith_core.networks.tile_rules import TileRules

PLANNING_CELL_PX = 96
TILE_OVERHEAD_PX = 20_000
"""What it costs to start on a tile, as the pixels that could be computed in that time."""
FULL_ENOUGH = 0.8
"""A tile with this share of wanted cells is not worth cutting."""
CUTS_TRIED = 7

CellList = NDArray[np.intp]
"""2 × N: the columns, then the rows, of planning cells."""


@dataclass(frozen=True)
class Tiling:
    image: Box
    alignment: int
    margin: int
    border: int

    @classmethod
    def of(cls, size: Size, rules: TileRules) -> "Tiling":
        border = _round_up(rules.blind_cells * rules.output_stride, rules.alignment)
        return cls(size.box, rules.alignment, rules.margin, border)

    @property
    def whole(self) -> Box:
        """The image, grown to sides that the network takes."""
        return Box(0, 0, _round_up(self.image.right, self.alignment), _round_up(self.image.bottom, self.alignment))

    @property
    def cell_px(self) -> int:
        return _round_up(PLANNING_CELL_PX, self.alignment)

    def window(self, tile: Box) -> Box:
        """What the network must see to get `tile` right."""
        return tile.grow(self.margin).intersect(self.whole.grow(self.border))

    def plan(self, wanted: NDArray[np.bool_], most_pixels: int) -> list[Box]:
        """Tiles that cover the wanted cells of `cell_px`, with as little else as pays, and windows within the limit."""
        # Pieces of tissue whose margins would overlap are planned together.
        near = cv2.dilate(wanted.view(np.uint8), np.ones((self.margin // self.cell_px + 1,) * 2, np.uint8))
        _, groups, statistics, _ = cv2.connectedComponentsWithStats(near)
        tiles = []
        for group, (left, top, width, height, _) in enumerate(statistics.tolist()[1:], 1):
            around = np.s_[top : top + height, left : left + width]
            rows, columns = np.nonzero(wanted[around] & (groups[around] == group))
            tiles += self._cover(np.stack([columns + left, rows + top]), most_pixels)
        return tiles

    def _tile(self, cells: CellList) -> Box:
        return Box(*cells.min(1).tolist(), *(cells.max(1) + 1).tolist()).scaled(self.cell_px).intersect(self.whole)

    def _cost(self, tiles: Iterable[Box]) -> int:
        return sum(self.window(tile).size.area + TILE_OVERHEAD_PX for tile in tiles)

    def _cover(self, cells: CellList, most_pixels: int) -> list[Box]:
        tile, count = self._tile(cells), cells.shape[1]
        fits = self.window(tile).size.area <= most_pixels
        if count == 1 or (fits and count >= FULL_ENOUGH * tile.size.reduced(self.cell_px).area):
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
        length, most = np.ptp(along) + 1, max(1, (math.isqrt(most_pixels) - 2 * self.margin) // self.cell_px)
        parts = max(2, math.ceil(length / most))
        return _split(cells, along < along.min() + length * (parts // 2) // parts)


def read_window(image: ImageSource, window: Box, downsample: float) -> Pixels:
    """Beyond its edges, the image is mirrored."""
    whole = image.size.reduced(downsample).box
    # The last tile of a network without a margin can be narrower than the mirror image that fills it up.
    left, top = (min(window[axis], 2 * whole[axis + 2] - window[axis + 2]) for axis in (0, 1))
    outer = window._replace(left=left, top=top)
    inside = outer.intersect(whole)
    pixels = image.read(inside, downsample)
    if inside == window:
        return pixels
    return extended(pixels, inside, outer, cv2.BORDER_REFLECT)[window.slices_in(outer)]


def _cuts(cells: CellList) -> Iterator[tuple[CellList, CellList]]:
    for along in cells:
        for at in np.unique(np.linspace(along.min(), along.max() + 1, CUTS_TRIED + 2).astype(int)[1:-1]):
            if at > along.min():
                yield _split(cells, along < at)


def _split(cells: CellList, first: NDArray[np.bool_]) -> tuple[CellList, CellList]:
    return cells[:, first], cells[:, ~first]


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
