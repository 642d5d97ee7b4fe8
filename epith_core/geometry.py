"""Sizes and boxes on pixel grids.

A grid with `downsample` d has cells of d × d image pixels: cell (x, y) covers [x·d, (x+1)·d) × [y·d, (y+1)·d).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self


class Size(NamedTuple):
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def box(self) -> Box:
        return Box(0, 0, self.width, self.height)

    def reduced(self, downsample: float) -> Size:
        """The grid of that downsample which covers this size. Its last cells may overhang."""
        # The tolerance keeps 300 / 1.5000000001 and its like from growing by a cell.
        width, height = (max(1, math.ceil(side / downsample - 1e-6)) for side in self)
        return Size(width, height)


class Box(NamedTuple):
    """A rectangle of whole cells; `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def covering(cls, left: float, top: float, right: float, bottom: float) -> Self:
        return cls(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))

    @property
    def width(self) -> int:
        return max(0, self.right - self.left)

    @property
    def height(self) -> int:
        return max(0, self.bottom - self.top)

    @property
    def size(self) -> Size:
        return Size(self.width, self.height)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows, then columns, as NumPy has it."""
        return self.height, self.width

    @property
    def is_empty(self) -> bool:
        return self.width == 0 or self.height == 0

    def intersect(self, other: Box) -> Box:
        return Box(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def union(self, other: Box) -> Box:
        return Box(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def grow(self, margin: int) -> Box:
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def scaled(self, factor: float) -> Box:
        """The smallest box that covers this one once its coordinates are multiplied by `factor`."""
        return Box.covering(*(edge * factor for edge in self))

    def slices_in(self, outer: Box) -> tuple[slice, slice]:
        """Where this box lies in an array that holds `outer`."""
        top, left = self.top - outer.top, self.left - outer.left
        return slice(top, top + self.height), slice(left, left + self.width)

    def tiles(self, side: int) -> Iterator[Box]:
        """Row by row from the top left corner; the last ones are cut to fit."""
        for top in range(self.top, self.bottom, side):
            for left in range(self.left, self.right, side):
                yield Box(left, top, min(left + side, self.right), min(top + side, self.bottom))
