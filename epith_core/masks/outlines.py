"""Between masks and polygons, in mask pixels. A mask's polygons follow its pixels' edges and draw it back exactly."""

from collections.abc import Callable, Iterable

import numpy as np
import shapely
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.masks.chunkwise import from_runs, keys_near
from epith_core.masks.mask import EPITHELIUM, is_epithelium
from epith_core.masks.raster import CHUNK_SIDE, Raster

Indices = NDArray[np.int64]

# A corner's code has a bit for each pixel around it.
_TOP_LEFT, _TOP_RIGHT, _BOTTOM_LEFT, _BOTTOM_RIGHT = 1, 2, 4, 8
_CHECKERS = (_TOP_LEFT | _BOTTOM_RIGHT, _TOP_RIGHT | _BOTTOM_LEFT)


def to_polygons(mask: Raster) -> list[shapely.Polygon]:
    """The epithelium as valid polygons with holes. Areas that touch only at a corner are separate polygons."""
    x, y, codes = _corners(mask)
    if not len(x):
        return []
    x, y, following, twins = _link(x, y, codes)
    order, rings = _cycles(following)
    ring_of = np.empty_like(rings)
    ring_of[order] = rings
    # A ring may not touch itself: where one does, it parts into a shell and a hole, or two holes.
    touching = twins[ring_of[twins[:, 0]] == ring_of[twins[:, 1]]]
    if len(touching):
        following[touching] = following[touching[:, ::-1]]
        order, rings = _cycles(following)
    linear = shapely.linearrings(np.stack([x[order], y[order]], axis=1).astype(np.float64), indices=rings)
    areas = np.bincount(rings, (x * (y[following] - y))[order])
    shells, holes = np.flatnonzero(areas > 0), np.flatnonzero(areas < 0)
    shells = shells[np.argsort(-areas[shells], kind="stable")]
    if not len(holes):
        return list(shapely.polygons(linear[shells]))

    # A hole belongs to the smallest shell around the epithelium pixel beside its first edge.
    start = order[np.searchsorted(rings, holes)]
    across, down = np.sign(x[following[start]] - x[start]), np.sign(y[following[start]] - y[start])
    beside = shapely.points(x[start] + (across - down) / 2, y[start] + (down + across) / 2)
    around, inside = shapely.STRtree(beside).query(shapely.polygons(linear[shells]), predicate="contains")
    owners = np.zeros(len(holes), np.intp)
    np.maximum.at(owners, inside, around)
    polygon_of = np.concatenate([np.arange(len(shells)), owners])
    together = np.argsort(polygon_of, kind="stable")
    return list(shapely.polygons(linear[np.concatenate([shells, holes])[together]], indices=polygon_of[together]))


def to_raster(polygons: Iterable[shapely.Geometry], size: Size, value: int = 1) -> Raster:
    """`value` on every pixel whose centre lies in one of the polygons or multipolygons, and 0 elsewhere.

    They need not be valid: all that a ring winds around counts, as a hand-drawn loop that crosses itself intends.
    """
    raster = Raster(size)
    rings, polygon_of = shapely.get_rings(shapely.get_parts(np.array(list(polygons), object)), return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    ring_weights = np.where(np.diff(polygon_of, prepend=-1) > 0, 1, -1)  # A polygon's first ring is its shell.
    rows = np.ceil(np.clip(points[:, 1] - 0.5, 0, size.height)).astype(np.int64)
    edges = np.flatnonzero((ring_of[1:] == ring_of[:-1]) & (rows[1:] != rows[:-1]))
    if not len(edges):
        return raster
    first_rows, stop_rows = np.minimum(rows[edges], rows[edges + 1]), np.maximum(rows[edges], rows[edges + 1])
    stride = size.width + 1
    span = stride * CHUNK_SIDE  # Pixels of a band are numbered row by row; each ring or polygon gets a span to itself.
    for top in range(first_rows.min() // CHUNK_SIDE * CHUNK_SIDE, stop_rows.max(), CHUNK_SIDE):
        crossing = np.flatnonzero((first_rows < top + CHUNK_SIDE) & (stop_rows > top))
        firsts = np.maximum(first_rows[crossing], top)
        counts = np.minimum(stop_rows[crossing], top + CHUNK_SIDE) - firsts
        edge = np.repeat(edges[crossing], counts)
        row = np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(len(edge))
        (x0, y0), (x1, y1) = points[edge].T, points[edge + 1].T
        column = np.ceil(np.clip(x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5, 0, size.width)).astype(np.int64)
        places = ring_of[edge] * span + (row - top) * stride + column
        places, steps = _runs(places, np.where(y1 > y0, 1, -1), np.not_equal)
        ring, places = np.divmod(places, span)
        places, steps = _runs(polygon_of[ring] * span + places, steps * ring_weights[ring], np.greater)
        places, _ = _runs(places % span, steps, np.greater)
        _paint(raster, top, places.reshape(-1, 2), value)
    return raster


def _runs(
    places: Indices, steps: Indices, inside: Callable[[Indices, int], NDArray[np.bool_]]
) -> tuple[Indices, Indices]:
    """Where `inside(running total of the steps, 0)` starts (+1) and stops (-1) being true."""
    order = np.argsort(places)
    places = places[order]
    last_there = np.diff(places, append=-1) != 0
    changes = np.diff(inside(np.cumsum(steps[order])[last_there], 0).astype(np.int64), prepend=0)
    return places[last_there][changes != 0], changes[changes != 0]


def _paint(raster: Raster, top: int, runs: Indices, value: int) -> None:
    if not len(runs):
        return
    rows, columns = np.divmod(runs, raster.size.width + 1)
    for key in raster.keys_in(Box(int(columns.min()), top, int(columns.max()), top + 1)):
        box = raster.chunk_box(key)
        here = (columns[:, 0] < box.right) & (columns[:, 1] > box.left)
        if here.any():
            ends = rows[here] * box.width + np.clip(columns[here] - box.left, 0, box.width)
            raster.set_chunk(key, from_runs(ends, box, value))


def _corners(mask: Raster) -> tuple[Indices, Indices, Indices]:
    """The x, y and code of each grid point at which an outline turns."""
    found = [np.zeros((3, 0), np.int64)]
    for key in mask.keys_in(mask.size.box) if mask.fill & EPITHELIUM else keys_near(mask, 1):
        left, top, right, bottom = mask.chunk_box(key)
        box = Box(left - 1, top - 1, right + (right == mask.size.width), bottom + (bottom == mask.size.height))
        window = box.intersect(mask.size.box)
        pixels = np.zeros(box.shape, np.uint8)
        pixels[window.slices_in(box)] = is_epithelium(mask.read(window))
        sideways, upright = pixels[:, 1:] != pixels[:, :-1], pixels[1:] != pixels[:-1]
        turns = (sideways[1:] | sideways[:-1]) & (upright[:, 1:] | upright[:, :-1])
        y, x = np.divmod(np.flatnonzero(turns), turns.shape[1])
        code = pixels[y, x] | pixels[y, x + 1] << 1 | pixels[y + 1, x] << 2 | pixels[y + 1, x + 1] << 3
        found.append(np.stack([x + left, y + top, code]))
    x, y, codes = np.concatenate(found, axis=1)
    return x, y, codes


def _link(x: Indices, y: Indices, codes: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    """Each corner's x, y and successor, with epithelium on the right hand; and the pairs that share a point."""
    # Where two pixels meet diagonally, each gets a corner of its own.
    checkered = np.flatnonzero((codes == _CHECKERS[0]) | (codes == _CHECKERS[1]))
    twins = np.stack([checkered, len(x) + np.arange(len(checkered))], axis=1)
    x, y = np.append(x, x[checkered]), np.append(y, y[checkered])
    codes = np.append(codes, codes[checkered] & (_BOTTOM_LEFT | _BOTTOM_RIGHT))
    codes[checkered] &= _TOP_LEFT | _TOP_RIGHT
    top_right, bottom_left, bottom_right = (codes & bit > 0 for bit in (_TOP_RIGHT, _BOTTOM_LEFT, _BOTTOM_RIGHT))
    # Along a grid line, corners pair off into edges.
    following = np.empty(len(x), np.int64)
    for line, along, opens, forwards in (
        (y, x, top_right != bottom_right, bottom_right),
        (x, y, bottom_left != bottom_right, bottom_left),
    ):
        first, second = np.argsort(line << 32 | along << 1 | opens).reshape(-1, 2).T
        following[np.where(forwards[first], first, second)] = np.where(forwards[first], second, first)
    return x, y, following, twins


def _cycles(following: Indices) -> tuple[Indices, Indices]:
    """The corners ring by ring, and the number of the ring for each place in that order."""
    successors, order, lengths = following.tolist(), [], []
    for start in range(len(successors)):
        corner, length = start, 0
        while (successor := successors[corner]) >= 0:
            successors[corner] = -1
            order.append(corner)
            corner, length = successor, length + 1
        if length:
            lengths.append(length)
    return np.array(order, np.int64), np.repeat(np.arange(len(lengths)), lengths)
