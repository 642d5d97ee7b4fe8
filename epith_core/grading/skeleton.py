"""A first, rough axis: the main path through a piece's skeleton, without the spurs at its ends."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from skimage.morphology import skeletonize

from epith_core.grading.curves import Flags, PointArray, Values, distances_along
from epith_core.grading.piece_shape import INSIDE, UNSEEN, PieceShape
from epith_core.masks.raster import Bytes2D

CELLS_ACROSS = 24
MOST_CELLS = 1_000_000
FAVOURED_WEIGHT = 8.0
SPUR_LENGTH = 5.0
"""A spur is at most this many times as long as the radius that it loses."""


@dataclass(frozen=True)
class RoughAxis:
    """A first axis along a piece, in image pixels."""

    points: PointArray
    widths: Values


def rough_axis(shape: PieceShape, is_favoured: Callable[[PointArray, Values], Flags]) -> RoughAxis | None:
    """`is_favoured` is given the skeleton's points with their radii, and says which the axis should rather follow."""
    step = _step(shape.cells)
    inside = _reduced(shape.cells[1:-1, 1:-1] == INSIDE, step)
    # Carried on past the image's edge, a strip keeps its skeleton from forking into the corners there.
    margin = min(CELLS_ACROSS + 2 * int(_depths(inside).max()), 2 * max(inside.shape))
    carried = _main_body(_carried(shape, inside, step, margin))
    rows, columns = np.nonzero(skeletonize(np.pad(carried, 1))[1:-1, 1:-1])
    if len(rows) < 2:
        return None
    cell_px = step * shape.downsample
    corner = np.add(shape.box[:2], 1) * shape.downsample
    points = corner + (np.column_stack([columns, rows]) - margin + 0.5) * cell_px
    radii = _depths(carried)[rows, columns] * cell_px
    seen = np.pad(inside, margin)[rows, columns] > 0
    weights = radii**0.25 * np.where(seen, 1 + FAVOURED_WEIGHT * is_favoured(points, radii), 0.5)
    path = _heaviest_path(rows, columns, weights)
    kept = np.flatnonzero(seen[path])
    if len(kept) < 2:
        return None
    first, last = int(kept[0]), int(kept[-1])
    if first == 0:
        first += _spur(points[path[: last + 1]], radii[path[: last + 1]])
    if last == len(path) - 1:
        last -= _spur(points[path[first:][::-1]], radii[path[first:][::-1]])
    path = path[first : last + 1]
    if (points[path[-1]] - points[path[0]]) @ (1, 0.2) < 0:  # Segments are numbered as one reads.
        path = path[::-1]
    return RoughAxis(points[path], 2 * radii[path]) if len(path) > 2 else None


def _step(cells: Bytes2D) -> int:
    inside = (cells == INSIDE).view(np.uint8)
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    typical_width = 2 * cv2.countNonZero(inside) / max(1.0, sum(cv2.arcLength(each, True) for each in contours))
    return max(int(typical_width / CELLS_ACROSS), math.ceil(math.sqrt(cells.size / MOST_CELLS)))


def _reduced(pixels: Flags, step: int) -> Bytes2D:
    padded = np.pad(pixels, [(0, -side % step) for side in pixels.shape], "edge") * np.uint8(255)
    return np.asarray(cv2.resize(padded, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA) > 127, np.uint8)


def _carried(shape: PieceShape, inside: Bytes2D, step: int, margin: int) -> Bytes2D:
    """The piece with a margin, into which it is continued wherever it runs out of view."""
    rows, columns = (
        np.r_[0, np.minimum(np.arange(count) * step + step // 2 + 1, side - 2), side - 1]
        for count, side in zip(inside.shape, shape.cells.shape, strict=True)
    )
    rimmed = np.pad(inside, 1, "edge") & (shape.cells[np.ix_(rows, columns)] == UNSEEN)
    rimmed[1:-1, 1:-1] = inside
    return np.pad(rimmed, margin - 1, "edge")


def _main_body(inside: Bytes2D) -> Bytes2D:
    """Reducing can part a thin neck, and can close a narrow papilla into a hole, around which a skeleton loops."""
    contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    body = np.zeros_like(inside)
    cv2.drawContours(body, sorted(contours, key=cv2.contourArea)[-1:], -1, 1, cv2.FILLED)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(body & ~inside, connectivity=4)
    is_enclosure = statistics[:, cv2.CC_STAT_AREA] > 2 * CELLS_ACROSS**2
    is_enclosure[0] = False
    body[is_enclosure[np.asarray(labels, np.intp)]] = 0
    return body


def _depths(inside: Bytes2D) -> NDArray[np.float64]:
    return np.asarray(cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_L2, 5)[1:-1, 1:-1], np.float64)


def _heaviest_path(rows: NDArray[np.intp], columns: NDArray[np.intp], weights: Values) -> NDArray[np.intp]:
    """The skeleton's longest path by weight. It starts at the node farthest from an arbitrary one."""
    numbers = np.full((rows.max() + 2, columns.max() + 2), -1)
    numbers[rows, columns] = np.arange(len(rows))
    links = []
    for down, across in ((0, 1), (1, -1), (1, 0), (1, 1)):
        neighbours = numbers[rows + down, columns + across]
        near = np.flatnonzero(neighbours >= 0)
        far = neighbours[near]
        links.append((near, far, (weights[near] + weights[far]) * math.hypot(down, across)))
    near, far, costs = map(np.concatenate, zip(*links, strict=True))
    graph = coo_array((costs, (near, far)), shape=(len(rows),) * 2).tocsr()
    end = int(weights.argmax())
    for _ in range(2):
        totals, previous = dijkstra(graph, directed=False, indices=end, return_predecessors=True)
        end = int(np.where(np.isfinite(totals), totals, -1).argmax())
    path = [end]
    while previous[path[-1]] >= 0:
        path.append(previous[path[-1]])
    return np.array(path)


def _spur(points: PointArray, radii: Values) -> int:
    """How many of the first points lead into a corner or a rete ridge, not along the strip."""
    body = np.minimum(radii, np.percentile(radii, 70))
    is_spur = (distances_along(points) <= SPUR_LENGTH * (body - radii[0])) & (radii[0] < 0.7 * body)
    reach = int(np.flatnonzero(is_spur).max(initial=0))
    return int(np.argmax(body >= 0.93 * body[: reach + 1].max()))
