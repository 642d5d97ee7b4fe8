"""Cuts an image into overlapping windows, for a network whose every cell depends on its whole input.

Boxes here are in the network's input pixels.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.networks.tile_rules import TileRules


@dataclass(frozen=True)
class Blending:
    """Equal windows in rows and columns, no larger than it takes to cover the image."""

    window: Size
    counts: Size
    overlap: int

    @classmethod
    def of(cls, size: Size, rules: TileRules) -> Blending:
        assert rules.blended_window_px
        overlap, step = 2 * rules.margin, rules.alignment
        counts = [max(1, math.ceil((side - overlap) / (rules.blended_window_px - overlap))) for side in size]
        sides = [math.ceil((side + (n - 1) * overlap) / n / step) * step for side, n in zip(size, counts, strict=True)]
        return cls(Size(*sides), Size(*counts), overlap)

    def windows(self) -> list[Box]:
        width, height = self.window
        lefts, tops = (
            [index * (side - self.overlap) for index in range(count)]
            for side, count in zip(self.window, self.counts, strict=True)
        )
        return [Box(left, top, left + width, top + height) for top in tops for left in lefts]

    def weights(self, window: Box, stride: int) -> NDArray[np.float32]:
        """Of the window's cells. Where windows overlap, their weights add up to 1."""
        across, down = (self._fade(window[axis], axis, stride) for axis in (0, 1))
        return np.outer(down, across)

    def _fade(self, start: int, axis: int, stride: int) -> NDArray[np.float32]:
        side = self.window[axis]
        rise = ((np.arange(side // stride, dtype=np.float32) + 0.5) * stride / self.overlap).clip(max=1)
        is_last = start == (self.counts[axis] - 1) * (side - self.overlap)
        return np.asarray(np.where(start == 0, 1, rise) * np.where(is_last, 1, rise[::-1]), np.float32)
