"""Cuts an image into tiles that together give what one pass over all of it would.

Boxes here are in the network's input pixels. That one pass is over the image with a mirrored border.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.images.colour import Pixels
from epith_core.images.source import ImageSource
from epith_core.networks.network import Network

MIRRORED_BORDER_PX = 32
PLANNING_CELL_PX = 64
TILE_OVERHEAD_PX = 20_000
"""What it costs to start on a tile, as the pixels that could be computed in that time."""


@dataclass(frozen=True)
class Tiling:
    image: Box
    alignment: int
    margin: int
    border: int

    @classmethod
    def of(cls, size: Size, network: Network) -> "Tiling":
        least = max(MIRRORED_BORDER_PX, network.blind_cells * network.output_stride)
        border = min(network.margin, _round_up(least, network.alignment))
        return cls(size.box, network.alignment, network.margin, border)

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

    def read(self, image: ImageSource, window: Box, downsample: float) -> Pixels:
        inside = window.intersect(self.image)
        pixels = image.read(inside, downsample)
        if inside == window:
            return pixels
        before, after = (inside.top - window.top, inside.left - window.left), window.size.box.shape
        borders = before[0], after[0] - before[0] - inside.height, before[1], after[1] - before[1] - inside.width
        return np.asarray(cv2.copyMakeBorder(pixels, *borders, cv2.BORDER_REFLECT), np.uint8)

    def plan(self, wanted: NDArray[np.bool_], most_pixels: int) -> list[Box]:
        """Tiles that cover the wanted cells of `cell_px`, with as little else as pays, and windows within the limit."""
        return self._cover(wanted, Box(0, 0, wanted.shape[1], wanted.shape[0]), most_pixels)

    def _tile(self, cells: Box) -> Box:
        return cells.scaled(self.cell_px).intersect(self.whole)

    def _cost(self, cells: Box) -> int:
        return self.window(self._tile(cells)).size.area + TILE_OVERHEAD_PX

    def _cover(self, wanted: NDArray[np.bool_], cells: Box, most_pixels: int) -> list[Box]:
        cells = _bounds(wanted, cells)
        if cells.is_empty:
            return []
        tile = self._tile(cells)
        window = self.window(tile)
        if window.size.area > most_pixels and cells.size.area > 1:
            return [
                each for part in self._even_parts(cells, most_pixels) for each in self._cover(wanted, part, most_pixels)
            ]
        if wanted[cells.top : cells.bottom, cells.left : cells.right].all():
            return [tile]
        halves = min(_cuts(cells), key=lambda parts: sum(self._cost(_bounds(wanted, part)) for part in parts))
        tiles = [each for part in halves for each in self._cover(wanted, part, most_pixels)]
        return (
            tiles
            if sum(self.window(each).size.area + TILE_OVERHEAD_PX for each in tiles) < self._cost(cells)
            else [tile]
        )

    def _even_parts(self, cells: Box, most_pixels: int) -> list[Box]:
        side = max(1, (math.isqrt(most_pixels) - 2 * self.margin) // self.cell_px)
        columns, rows = (
            np.linspace(start, stop, math.ceil((stop - start) / side) + 1).round().astype(int).tolist()
            for start, stop in ((cells.left, cells.right), (cells.top, cells.bottom))
        )
        return [Box(left, top, right, bottom) for top, bottom in pairwise(rows) for left, right in pairwise(columns)]


def _cuts(cells: Box) -> list[tuple[Box, Box]]:
    def places(start: int, stop: int) -> set[int]:
        return {start + (stop - start) * eighth // 8 for eighth in range(2, 7)} - {start}

    across = [(cells._replace(right=at), cells._replace(left=at)) for at in places(cells.left, cells.right)]
    return across + [(cells._replace(bottom=at), cells._replace(top=at)) for at in places(cells.top, cells.bottom)]


def _bounds(wanted: NDArray[np.bool_], cells: Box) -> Box:
    left, top, width, height = cv2.boundingRect(
        wanted[cells.top : cells.bottom, cells.left : cells.right].view(np.uint8)
    )
    return Box(cells.left + left, cells.top + top, cells.left + left + width, cells.top + top + height)


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
