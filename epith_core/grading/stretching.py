"""The Label tool's drag: it takes a strip through its whole thickness, between two cuts at right angles to its axis."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from epith_core.geometry import Box, Size
from epith_core.grading.axis import find_axis
from epith_core.grading.curves import Flags, PointArray, Values, distances_along, interpolated, smoothed
from epith_core.grading.piece_shape import RING_HOLE_LENGTH, PieceShape
from epith_core.grading.skeleton import rough_axis
from epith_core.masks.mask import is_epithelium
from epith_core.masks.raster import Bytes2D, Raster

MOST_CELLS = 1_000_000
# Lengths are in local thicknesses of the strip.
CONTEXT = 4.0
"""How much of the strip beyond the drag is looked at to find its axis."""
NEAR = 1.5
"""The part of a drag that is further from the axis does not move the cuts."""
BAND, DEEPEST_RIDGE = 0.8, 2.5
"""What lies beyond the band is a rete ridge, and is taken, unless it goes on so far that it is another arm."""
SHORTEST_REST = 0.25
"""A cut this near the strip's end takes the tip too."""


def stretch(
    size: Size, read: Callable[[Box], Raster], points: Sequence[tuple[float, float]], least_length_px: float, value: int
) -> Raster:
    """The patch for a drag, in mask pixels. `read` gives a mask that is true in a box.

    A drag straight across a strip has no length along it, and takes `least_length_px`.
    """
    patch, path = Raster(size), np.array(points, np.float64)
    around = Box.covering(*path.min(axis=0), *path.max(axis=0)).grow(1).intersect(size.box)
    if around.is_empty:
        return patch
    margin, wanted = 0, math.ceil(max(64, least_length_px))
    while margin < wanted:
        margin = math.ceil(1.2 * wanted)
        window = around.grow(margin).intersect(size.box)
        step = math.ceil(math.sqrt(window.size.area / MOST_CELLS))
        box = window.scaled(1 / step)
        inside = is_epithelium(read(box.scaled(step)).read(box, step)).view(np.uint8)
        drag = _evenly(path / step - box[:2])
        numbers = np.asarray(cv2.connectedComponents(inside)[1], np.int32)
        under = _values_at(numbers, drag)
        depths = cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        thicknesses = {number: 2 * float(depths[numbers == number].max()) for number in np.unique(under[under > 0])}
        wanted = 0 if window == size.box else math.ceil(CONTEXT * step * max(thicknesses.values(), default=0))
    taken = np.zeros(box.shape, np.uint8)
    for number, thickness in thicknesses.items():
        taken |= _between_cuts(numbers == number, drag, under == number, thickness, least_length_px / step)
    if step > 1:  # A cell on the outline holds some epithelium, even if none at its centre.
        taken[(cv2.dilate(taken, np.ones((3, 3), np.uint8)) > 0) & (inside == 0)] = 1
    _write_enlarged(patch, taken * np.uint8(value), box, step)
    return patch


def _between_cuts(piece: Flags, drag: PointArray, touches: Flags, thickness: float, least_length: float) -> Bytes2D:
    axis, widths = _axis(piece, drag, touches, thickness)
    along, tree = distances_along(axis), KDTree(axis, leafsize=32)
    away, nearest = tree.query(drag)
    counts = touches | (away < NEAR * widths[nearest])
    nearest, touches = nearest[counts], touches[counts]
    # A drag may pass from one limb of a fold to the other, and then does not take the bend between them.
    leaps = np.flatnonzero(np.abs(np.diff(along[nearest])) > 2 * widths[nearest[1:]]) + 1
    chosen = np.zeros(len(axis), bool)
    for run, touching in zip(np.split(nearest, leaps), np.split(touches, leaps), strict=True):
        if touching.any():
            first, last = along[run.min()], along[run.max()]
            spare = max(0.0, least_length - (last - first)) / 2
            first = 0 if first - spare < SHORTEST_REST * widths[0] else first - spare
            last = along[-1] if last + spare > along[-1] - SHORTEST_REST * widths[-1] else last + spare
            chosen |= (along >= first) & (along <= last)
    rows, columns = np.nonzero(piece)
    away, nearest = tree.query(np.column_stack([columns, rows]) + 0.5)
    beyond = np.zeros(piece.shape, np.uint8)
    beyond[rows, columns] = away > BAND * widths[nearest]
    parts = np.asarray(cv2.connectedComponents(beyond)[1], np.int32)[rows, columns]
    taken = np.zeros(piece.shape, np.uint8)
    taken[rows, columns] = chosen[nearest] & ~np.isin(parts, parts[away > DEEPEST_RIDGE * widths[nearest]])
    return taken


def _axis(piece: Flags, drag: PointArray, touches: Flags, thickness: float) -> tuple[PointArray, Values]:
    """Points a cell apart along the arm that the drag follows, and its thickness at each.

    A ring or a mass has no axis, so the drag itself stands for one.
    """
    whole, tree = Raster.from_array(piece), KDTree(drag)
    left, top, width, height = cv2.boundingRect(piece.view(np.uint8))
    shape = PieceShape.cut_out(whole, Box(left, top, left + width, top + height), Raster(whole.size), 1)

    def is_thick(_points: PointArray, radii: Values) -> Flags:
        return radii >= np.median(radii)

    def is_dragged(points: PointArray, radii: Values) -> Flags:
        return np.asarray(tree.query(points)[0] < 2 * radii)

    # The main axis comes first, or a drag that passes through a rete ridge would draw the axis into it.
    for is_favoured in (is_thick, is_dragged) if shape.longest_hole_share <= RING_HOLE_LENGTH else ():
        rough = rough_axis(shape, is_favoured)
        if axis := rough and find_axis(shape, rough):
            points = _evenly(axis.points)
            widths = np.interp(distances_along(points), distances_along(axis.points), axis.widths)
            away, nearest = KDTree(points).query(drag[touches])
            if is_favoured is is_dragged or (away < NEAR * widths[nearest]).all():
                return points, widths
    heading = [end - drag[index] for end, index in ((drag[0], min(len(drag) - 1, 8)), (drag[-1], -min(len(drag), 9)))]
    before, after = (each * thickness / max(math.hypot(*each), 1e-9) for each in heading)
    points = _evenly(np.vstack([drag[0] + before, drag, drag[-1] + after]))
    return smoothed(points, max(1.0, thickness / 2), 0.01), np.full(len(points), 1.5 * thickness)


def _evenly(points: PointArray) -> PointArray:
    along = distances_along(points)
    return interpolated(points, along, np.linspace(0, along[-1], min(math.ceil(along[-1]), MOST_CELLS) + 3))


def _values_at(cells: NDArray[np.int32], points: PointArray) -> NDArray[np.int32]:
    """0 for a point beyond the cells."""
    columns, rows = (np.floor(points) + 1).clip(0, np.add(cells.shape[::-1], 1)).astype(np.intp).T
    return np.asarray(np.pad(cells, 1)[rows, columns])


def _write_enlarged(patch: Raster, values: Bytes2D, box: Box, step: int) -> None:
    left, top, width, height = cv2.boundingRect(values)
    used = Box(box.left + left, box.top + top, box.left + left + width, box.top + top + height).scaled(step)
    for key in patch.keys_in(used):
        part = patch.chunk_box(key).intersect(used)
        cells = part.scaled(1 / step)
        if (held := values[cells.slices_in(box)]).any():
            patch.write(part, held.repeat(step, 0).repeat(step, 1)[part.slices_in(cells.scaled(step))])
