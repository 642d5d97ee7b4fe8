"""The parts of a piece that its axis does not run through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from epith_core.geometry import Box
from epith_core.grading.axis import Axis
from epith_core.grading.piece_shape import PieceShape

SWEPT_WIDTH = 1.5
"""The band that belongs to an axis, in local thicknesses. It takes in the usual rete ridges."""
SHORTEST_BRANCH = 1.5
"""Likewise."""


@dataclass(frozen=True)
class Branch:
    shape: PieceShape
    joint_px: float
    """The length of the cut that parts it from the rest."""


def branches_of(shape: PieceShape, axis: Axis) -> Iterator[Branch]:
    """The largest first."""
    swept = np.zeros_like(shape.cells)
    points = (axis.points / shape.downsample - shape.box[:2]).astype(int).tolist()
    widths = axis.widths / shape.downsample
    for (start, end), width in zip(pairwise(points), widths, strict=False):
        cv2.line(swept, start, end, 1, max(1, round(SWEPT_WIDTH * width)))
    swept &= shape.inside
    _, numbers, statistics, _ = cv2.connectedComponentsWithStats(shape.inside ^ swept)
    is_long = np.hypot(*statistics[1:, 2:4].T) >= SHORTEST_BRANCH * np.median(widths)
    for number in sorted(np.flatnonzero(is_long) + 1, key=lambda number: -statistics[number, cv2.CC_STAT_AREA]):
        left, top, width, height = (statistics[number, :4] + (*shape.box[:2], 0, 0)).tolist()
        box = Box(left, top, left + width, top + height).grow(1)
        place = box.slices_in(shape.box)
        own = (numbers[place] == number).view(np.uint8)
        joint = np.count_nonzero(swept[place][cv2.dilate(own, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0])
        if joint:
            yield Branch(shape.part(own, box), float(joint * shape.downsample))


def trunk_of(shape: PieceShape, arms: Sequence[PieceShape]) -> PieceShape:
    if not arms:
        return shape
    inside = shape.inside
    for arm in arms:
        inside[arm.box.slices_in(shape.box)] &= ~arm.inside
    return replace(shape.part(inside, shape.box), hole_shares=shape.hole_shares)
