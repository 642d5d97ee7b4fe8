"""One piece of epithelium, cut out of its mask at a resolution that keeps a slide's largest piece small."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.grading.curves import PointArray
from epith_core.masks.raster import Bytes2D, Raster

OUTSIDE, INSIDE, UNSEEN = 0, 1, 2
"""UNSEEN is beyond the image's edge or in a part of the mask that is not known: the epithelium may go on there."""
RING_HOLE_LENGTH = 0.6
"""A piece whose `longest_hole_share` is greater is a ring."""
MOST_CELLS = 8_000_000


@dataclass(frozen=True)
class PieceShape:
    """`cells` has the piece with its holes filled, and a rim of one cell. `box` is in the grid of `downsample`."""

    cells: Bytes2D
    box: Box
    downsample: int
    anchor: tuple[int, int]
    """The image pixel that lies deepest inside."""
    hole_shares: NDArray[np.float64]
    """Each hole's share of the filled area."""
    longest_hole_share: float
    """The diagonal of the longest hole's box over that of the piece's."""

    @classmethod
    def cut_out(cls, piece: Raster, bounds: Box, unseen: Raster, mask_downsample: int) -> Self:
        step = math.ceil(math.sqrt(bounds.size.area / MOST_CELLS))
        box = bounds.scaled(1 / step).grow(1)
        cells = np.ones(box.shape, np.uint8) * np.uint8(UNSEEN)
        seen = box.intersect(piece.size.reduced(step).box)
        cells[seen.slices_in(box)] = unseen.read(seen, step) * np.uint8(UNSEEN)
        pixels, downsample = piece.read(box, step), step * mask_downsample
        contours, tree = cv2.findContours(pixels, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        holes = [contour for number, contour in enumerate(contours) if tree[0, number, 3] >= 0]
        cv2.drawContours(cells, [c for n, c in enumerate(contours) if tree[0, n, 3] < 0], -1, INSIDE, cv2.FILLED)
        longest = max((math.hypot(*cv2.boundingRect(hole)[2:]) for hole in holes), default=0.0)
        shares = np.array([cv2.contourArea(hole) for hole in holes]) / max(1, int(np.count_nonzero(cells == INSIDE)))
        return cls(cells, box, downsample, _deepest(pixels, box, downsample), shares, longest / math.hypot(*box.size))

    def part(self, chosen: Bytes2D, box: Box) -> PieceShape:
        """Some of the piece's cells, given as 0 and 1 for a box within its own. The others count as outside."""
        cells = self.cells[box.slices_in(self.box)] & np.uint8(UNSEEN) | chosen
        return PieceShape(cells, box, self.downsample, _deepest(chosen, box, self.downsample), np.zeros(0), 0.0)

    def at(self, points: PointArray) -> Bytes2D:
        """OUTSIDE, INSIDE or UNSEEN at those image pixels. A point beyond the box takes the nearest cell's value."""
        columns = (points[..., 0] / self.downsample - self.box.left).astype(np.intp).clip(0, self.box.width - 1)
        rows = (points[..., 1] / self.downsample - self.box.top).astype(np.intp).clip(0, self.box.height - 1)
        return np.asarray(self.cells[rows, columns])

    @property
    def outline(self) -> PointArray:
        contours, _ = cv2.findContours(self.inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if not contours:
            return self._in_image(np.array([self.box.size]) / 2)
        return self._in_image(cv2.approxPolyDP(max(contours, key=cv2.contourArea), 1, True)[:, 0])

    @property
    def area_px(self) -> int:
        return cv2.countNonZero(self.inside) * self.downsample**2

    @property
    def runs_out_of_view(self) -> bool:
        return bool((self.cells[cv2.dilate(self.inside, np.ones((3, 3), np.uint8)) > 0] == UNSEEN).any())

    @property
    def inside(self) -> Bytes2D:
        return self.cells & np.uint8(INSIDE)

    def _in_image(self, cells: NDArray[np.number]) -> PointArray:
        return np.asarray((cells + np.array(self.box[:2]) + 0.5) * self.downsample, np.float64)


def _deepest(inside: Bytes2D, box: Box, downsample: int) -> tuple[int, int]:
    x, y = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_L1, 3))[3]
    return int((box.left + x + 0.5) * downsample), int((box.top + y + 0.5) * downsample)
