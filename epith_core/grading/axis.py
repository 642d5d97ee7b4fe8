"""The medial axis proper: the rough one, carried to the ends and centred on the chords at right angles to it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from epith_core.grading.curves import (
    Flags,
    PointArray,
    Values,
    distances_along,
    interpolated,
    running_median,
    smoothed,
    tangents,
)
from epith_core.grading.piece_shape import INSIDE, OUTSIDE, UNSEEN, PieceShape
from epith_core.grading.skeleton import RoughAxis

# Lengths are in local thicknesses, so that nothing here depends on the magnification.
CHORDS_PER_THICKNESS = 16
SMOOTHING = 0.8
"""How strongly the axis is smoothed: enough that it does not follow rete ridges."""
LEAST_STIFFNESS, WIGGLE_STIFFNESS, WIGGLE_SMOOTHING = 0.002, 10.0, 9.0
REACH = 2.0
"""A chord that is still in epithelium this far from the axis runs down a branch."""
WIDEST_GROWTH = 1.2
LONGEST_EXTENSION = 3.0
LONGEST_CAP, LONGEST_POINT = 0.6, 2.0
SAMPLES = 48
ROUNDS = 3


@dataclass(frozen=True)
class Chords:
    """Lines across the epithelium, in image pixels. Left and right are as seen walking along the axis."""

    axis: PointArray
    left: PointArray
    right: PointArray
    cut_off: Flags
    """Whether each chord leaves the image, or the known part of the mask, before it leaves the epithelium."""
    branching: Flags

    def __getitem__(self, chosen: slice | Flags) -> Chords:
        return Chords(*(values[chosen] for values in vars(self).values()))

    def __len__(self) -> int:
        return len(self.axis)

    @property
    def lengths(self) -> Values:
        return np.asarray(np.hypot(*(self.right - self.left).T))

    @property
    def whole(self) -> Flags:
        return ~self.cut_off & ~self.branching


@dataclass(frozen=True)
class Axis:
    points: PointArray
    """The axis from end to end."""
    widths: Values
    """The smoothed thickness at each of those points."""
    body: Chords
    """The axis without its rounded or slanted ends, where a chord does not measure the thickness."""
    open_ends: list[bool]
    """Whether the strip runs out of view at its start, and at its end."""


def find_axis(shape: PieceShape, rough: RoughAxis) -> Axis | None:
    points, widths = rough.points, rough.widths
    for _ in range(ROUNDS):
        points, widths = _evenly(points, widths)
        points, widths, open_ends = _extended(shape, _smooth(points, widths), widths)
        chords = _chords(shape, points, widths)
        body = _body(chords, open_ends)
        sound = body[body.whole]
        if len(sound) < 4:
            return None
        axis = Axis(points, widths, body, open_ends)
        # Slanted chords are too long, and must not make the next round smooth away the bend that slanted them.
        widest = WIDEST_GROWTH * rough.widths[KDTree(rough.points).query(sound.axis)[1]]
        widths = running_median(np.minimum(sound.lengths, widest), CHORDS_PER_THICKNESS)
        # A chord down a ridge or a follicle may pull the axis only so far.
        middles = (sound.left + sound.right) / 2
        pull = np.minimum(1, 0.25 * widths / np.maximum(np.hypot(*(middles - sound.axis).T), 1e-9))
        points = sound.axis + (middles - sound.axis) * pull[:, None]
        widths = np.maximum(widths, shape.downsample)
        points = smoothed(points, 3, LEAST_STIFFNESS)
    return axis


def _evenly(points: PointArray, widths: Values) -> tuple[PointArray, Values]:
    """Respace the points in proportion to the local thickness."""
    widths = np.maximum(widths, np.median(widths) / 2)
    along = np.append(0, (np.diff(distances_along(points)) / widths[1:]).cumsum())
    wanted = np.linspace(0, along[-1], max(5, round(along[-1] * CHORDS_PER_THICKNESS)))
    widths = running_median(np.interp(wanted, along, widths), CHORDS_PER_THICKNESS)
    return interpolated(points, along, wanted), widths


def _smooth(points: PointArray, widths: Values) -> PointArray:
    """Smooth the axis. The more its points wiggle, as over rete ridges, the more it is smoothed."""
    sigma = SMOOTHING * CHORDS_PER_THICKNESS
    wiggle = float(np.mean(((points - smoothed(points, sigma, LEAST_STIFFNESS)) ** 2).sum(axis=1) / widths**2))
    return smoothed(points, sigma * (1 + WIGGLE_SMOOTHING * wiggle**0.5), LEAST_STIFFNESS + WIGGLE_STIFFNESS * wiggle)


def _extended(shape: PieceShape, points: PointArray, widths: Values) -> tuple[PointArray, Values, list[bool]]:
    steps = np.arange(1, LONGEST_EXTENSION * CHORDS_PER_THICKNESS) / CHORDS_PER_THICKNESS
    directions, ends, open_ends = tangents(points), [], []
    for end, sign in ((0, -1), (-1, 1)):
        onward = points[end] + np.outer(sign * steps * widths[end], directions[end])
        found = shape.at(onward)
        count = int(np.argmax(np.append(found != INSIDE, True)))
        open_ends.append(bool(count < len(found) and found[count] == UNSEEN))
        ends.append(onward[:count])
    before, after = ends
    return np.vstack([before[::-1], points, after]), np.pad(widths, (len(before), len(after)), "edge"), open_ends


def _chords(shape: PieceShape, points: PointArray, widths: Values) -> Chords:
    leftwards = tangents(points)[:, ::-1] * (1, -1) * (REACH * widths)[:, None]
    # Where the axis cuts a corner, the chord is that of the nearest epithelium.
    nudges = np.array(sorted(np.linspace(-0.25, 0.25, 17), key=abs))
    nearby = points + nudges[:, None, None] * leftwards
    is_inside = shape.at(nearby) == INSIDE
    starts = nearby[is_inside.argmax(axis=0), np.arange(len(points))]
    (left, beyond_left), (right, beyond_right) = _edges(shape, starts, leftwards), _edges(shape, starts, -leftwards)
    cut_off = (beyond_left == UNSEEN) | (beyond_right == UNSEEN)
    branching = (beyond_left != OUTSIDE) | (beyond_right != OUTSIDE) | ~is_inside.any(axis=0)
    return Chords(points, left, right, cut_off, branching & ~cut_off)


def _edges(shape: PieceShape, starts: PointArray, rays: PointArray) -> tuple[PointArray, Values]:
    """Where each ray first leaves the piece, and what it meets there."""
    shares = np.arange(SAMPLES + 1) / SAMPLES
    is_out = shape.at(starts + shares[:, None, None] * rays) != INSIDE
    is_out[-1] = True
    outer = shares[is_out.argmax(axis=0)]
    for halving in range(1, 8):
        nearer = outer - 0.5**halving / SAMPLES
        outer = np.where(shape.at(starts + nearer[:, None] * rays) != INSIDE, nearer, outer)
    edges = starts + outer[:, None] * rays
    return edges, shape.at(edges).astype(np.float64)


def _body(chords: Chords, open_ends: list[bool]) -> Chords:
    whole = np.flatnonzero(chords.whole)
    if len(whole) == 0:
        return chords
    chords = chords[whole[0] : whole[-1] + 1]
    first, last = _cap(chords.lengths, open_ends[0]), _cap(chords.lengths[::-1], open_ends[1])
    return chords[first : len(chords) - last]


def _cap(lengths: Values, is_open: bool) -> int:
    """How many of the first chords fall short of the thickness just behind them."""
    # Where a strip runs out of view it has no tip, unless its tip only just touches the edge.
    if is_open and lengths[0] > 0.92 * lengths[: CHORDS_PER_THICKNESS // 4].max():
        return 0
    comes_to_a_point = lengths[0] < 0.4 * np.median(lengths[: 4 * CHORDS_PER_THICKNESS])
    most = min(round((LONGEST_POINT if comes_to_a_point else LONGEST_CAP) * CHORDS_PER_THICKNESS), len(lengths) // 3)
    full = np.median(lengths[most : 2 * most + 1])
    return int(np.argmax(np.append(lengths[:most] >= 0.97 * full, True)))
