"""From an image and its mask to measured pieces. It holds one piece's shape and a few segments' pixels at a time."""

import math
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from epith_core.geometry import Box
from epith_core.grading.axis import Axis, Chords, find_axis
from epith_core.grading.branches import Branch, branches_of, trunk_of
from epith_core.grading.curves import distances_along, interpolated
from epith_core.grading.grades import worst
from epith_core.grading.measurements import BasalEvidence, Piece, PieceStatus, Segment
from epith_core.grading.piece_shape import RING_HOLE_LENGTH, PieceShape
from epith_core.grading.polarity import is_buried, is_lining, side_by_nuclei, side_by_stroma, without_linings
from epith_core.grading.segment_features import Specimen, examined
from epith_core.grading.skeleton import rough_axis
from epith_core.grading.stains import Stains
from epith_core.grading.surroundings import Surroundings
from epith_core.images.source import ImageSource
from epith_core.masks.chunkwise import combine
from epith_core.masks.components import objects
from epith_core.masks.labelled import is_glandular
from epith_core.masks.labels import LABEL_BY_CODE
from epith_core.masks.mask import EPITHELIUM, LABEL, UNKNOWN, label_codes
from epith_core.masks.raster import Raster
from epith_core.progress import Progress, unreported
from epith_core.scale import is_slide

SEGMENTS_IN_A_CROP = 10
SEGMENT_UM = 250.0
SHORTEST_SEGMENT_PX = 16
SMALLEST_PIECE_UM2, SMALLEST_PIECE_CELLS = 200.0, 40
"""Anything smaller is a speck of the mask, and is passed over."""
LEAST_ELONGATION, LEAST_ELONGATION_ON_STROMA = (2.8, 2.6, 1.0), (1.6, 1.0, 0.4)
"""The least length over thickness of a strip, indexed by how many of its ends run out of view."""
MOST_UNEVENNESS, LEAST_AREA_IN_CHORDS, LEAST_ELONGATION_IF_IRREGULAR = 0.8, 0.7, 6.0
HOLLOW_SHARE, LEAST_ELONGATION_IF_HOLLOW = 0.1, 4.0
"""A piece with that much in holes is a gland or a tangential cut, unless it is a long strip that holds one."""
LEAST_ELONGATION_OF_AN_ARM, LEAST_ELONGATION_IF_BURIED, WIDEST_JOINT = 2.0, 4.5, 2.5
"""An arm is joined by its end. What dives from a surface into the stroma is a ridge or a follicle, unless very long."""
LARGEST_ISLAND_UM2 = 250_000.0
SHORTEST_ON_A_SLIDE_UM = 200.0
"""Shorter pieces are left out: among a slide's hundreds of crumbs, one would always get the worst grade."""
NOTABLE_HOLE_SHARE = 0.003
LEAST_WHOLE_CHORDS = 0.7
MOST_THREADS = 8
NO_POINTS = np.zeros((0, 2))


def measure(
    image: ImageSource, mask: Raster, mask_downsample: int, microns_per_pixel: float, progress: Progress = unreported
) -> list[Piece]:
    """The pieces of the mask's known epithelium, the largest first, each followed by its arms.

    Glandular epithelium makes pieces of its own, which come last. `microns_per_pixel` may be an assumed scale.
    """
    known = combine(lambda flags: (flags & (EPITHELIUM | LABEL)) * (flags & UNKNOWN == 0), mask)
    glands = combine(is_glandular, known)
    least_area = max(SMALLEST_PIECE_CELLS, SMALLEST_PIECE_UM2 / (microns_per_pixel * mask_downsample) ** 2)
    wanted = []
    for kept in (combine(lambda flags, gland: flags & EPITHELIUM ^ gland, known, glands), glands):
        # An outline is an edge wherever it is drawn, unless epithelium goes on beyond it.
        found, unseen = objects(kept), combine(lambda flags, own: flags & EPITHELIUM ^ own, mask, kept)
        order = np.argsort(-found.areas_px, kind="stable")
        wanted += [(found, index, unseen, kept is glands) for index in order if found.areas_px[index] >= least_area]
    if not wanted:
        return []
    specimen = Specimen(image, Stains.of(image), known, mask_downsample, microns_per_pixel)
    areas = np.cumsum([found.areas_px[index] for found, index, *_ in wanted])
    pieces: list[Piece] = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
        for (found, index, unseen, is_gland), area in zip(wanted, areas, strict=True):
            shape = PieceShape.cut_out(found.one(index), found.box(index), unseen, mask_downsample)
            for piece in _pieces(specimen, shape, found.box(index), threads):
                status = PieceStatus.GLANDULAR if is_gland else piece.status
                pieces.append(replace(piece, number=len(pieces) + 1, status=status))
            progress(float(area / areas[-1]))
    return pieces


@dataclass(frozen=True)
class _Course:
    """An axis through a piece, or through one of its arms."""

    shape: PieceShape
    axis: Axis
    left_is_basal: bool | None


def _pieces(specimen: Specimen, shape: PieceShape, bounds: Box, threads: Executor) -> Iterator[Piece]:
    if shape.longest_hole_share > RING_HOLE_LENGTH:
        yield _bare(specimen, shape, PieceStatus.RING)
        return
    surroundings = Surroundings.of(
        specimen.image,
        specimen.stains,
        specimen.epithelium,
        specimen.mask_downsample,
        bounds,
        specimen.microns_per_pixel,
    )
    shortest_px = SHORTEST_ON_A_SLIDE_UM / specimen.microns_per_pixel if is_slide(specimen.image.size) else 0
    course = _course(shape, surroundings, shortest_px)
    if course is None:
        yield _bare(specimen, shape, _why_no_axis(shape, specimen.microns_per_pixel))
        return
    trunk, *arms = _parted(course, surroundings, shortest_px)
    if _is_strip(trunk.axis, trunk.shape, on_stroma=trunk.left_is_basal is not None):
        yield _measured(specimen, trunk, threads)
    else:
        yield _bare(specimen, trunk.shape, _why_no_axis(shape, specimen.microns_per_pixel))
    yield from (_measured(specimen, arm, threads) for arm in arms)


def _bare(specimen: Specimen, shape: PieceShape, status: PieceStatus) -> Piece:
    flags = specimen.epithelium.read(shape.box, shape.downsample // specimen.mask_downsample)
    codes = np.flatnonzero(np.bincount(label_codes(flags[shape.inside > 0])))
    grade = worst(LABEL_BY_CODE[code] for code in codes)
    return Piece(0, status, shape.anchor, shape.outline, NO_POINTS, grade=grade)


def _course(shape: PieceShape, surroundings: Surroundings, shortest_px: float) -> _Course | None:
    rough = rough_axis(shape, surroundings.is_beside_glass)
    axis = find_axis(shape, rough) if rough else None
    if axis is None or distances_along(axis.points)[-1] < shortest_px:
        return None
    return _Course(shape, axis, side_by_stroma(axis.body, surroundings))


def _parted(course: _Course, surroundings: Surroundings, shortest_px: float) -> list[_Course]:
    """The course without its arms, and then those, and theirs."""
    arms = []
    for branch in branches_of(course.shape, course.axis):
        arm = _course(branch.shape, surroundings, shortest_px)
        if arm and _is_arm(
            arm.axis, branch, is_buried(arm.axis.body, surroundings) and course.left_is_basal is not None
        ):
            arms.append(arm)
    trunk = replace(course, shape=trunk_of(course.shape, [arm.shape for arm in arms]))
    return [trunk, *(part for arm in arms for part in _parted(arm, surroundings, shortest_px))]


def _is_arm(axis: Axis, branch: Branch, dives: bool) -> bool:
    typical, thick = np.percentile(axis.body.lengths[axis.body.whole], [50, 85])
    least = LEAST_ELONGATION_IF_BURIED if dives else LEAST_ELONGATION_OF_AN_ARM
    return bool(distances_along(axis.points)[-1] >= least * thick and branch.joint_px <= WIDEST_JOINT * typical)


def _measured(specimen: Specimen, course: _Course, threads: Executor) -> Piece:
    segments = tuple(threads.map(partial(examined, specimen), _cut(course.axis.body, specimen)))
    measured = [segment for segment in segments if segment.status == PieceStatus.MEASURED]
    if not measured:
        return _bare(specimen, course.shape, Counter(segment.status for segment in segments).most_common(1)[0][0])
    left_is_basal, evidence = course.left_is_basal, BasalEvidence.STROMA
    if left_is_basal is None:
        left_is_basal, evidence = side_by_nuclei(measured)
    status = PieceStatus.LINING if is_lining(measured, specimen.microns_per_pixel) else PieceStatus.MEASURED
    if status == PieceStatus.MEASURED:
        segments = without_linings(segments, specimen.microns_per_pixel)
    piece = replace(
        _bare(specimen, course.shape, status), axis=course.axis.points, segments=segments, basal_evidence=evidence
    )
    return piece if left_is_basal else piece.flipped()


def _why_no_axis(shape: PieceShape, microns_per_pixel: float) -> PieceStatus:
    holes = np.count_nonzero(shape.hole_shares > NOTABLE_HOLE_SHARE)
    if holes > 1:
        return PieceStatus.TANGENTIAL
    if shape.hole_shares.sum() > HOLLOW_SHARE / 3:
        return PieceStatus.RING
    if shape.runs_out_of_view:
        return PieceStatus.CUT_OFF
    return PieceStatus.ISLAND if shape.area_px * microns_per_pixel**2 <= LARGEST_ISLAND_UM2 else PieceStatus.TANGENTIAL


def _is_strip(axis: Axis, shape: PieceShape, on_stroma: bool) -> bool:
    """Whether a piece is a strip. A short or uneven one is, if it has stroma on one side and glass on the other."""
    lengths = axis.body.lengths[axis.body.whole]
    least = (LEAST_ELONGATION_ON_STROMA if on_stroma else LEAST_ELONGATION)[sum(axis.open_ends)]
    if shape.hole_shares.sum() > HOLLOW_SHARE:
        least = LEAST_ELONGATION_IF_HOLLOW
    thin, typical, thick = np.percentile(lengths, [15, 50, 85])
    length, body_length = distances_along(axis.points)[-1], distances_along(axis.body.axis)[-1]
    is_uneven = not on_stroma and thick - thin >= MOST_UNEVENNESS * typical
    is_lobed = not any(axis.open_ends) and body_length * lengths.mean() < LEAST_AREA_IN_CHORDS * shape.area_px
    if is_uneven or is_lobed:
        least = LEAST_ELONGATION_IF_IRREGULAR
    if not on_stroma:
        length = min(length, body_length + 1.2 * typical)
    return bool(length >= least * thick)


def _cut(body: Chords, specimen: Specimen) -> list[Segment]:
    """Segments of one length, numbered from the left, with the left side as their base for now."""
    along = distances_along(body.axis)
    least = 1 if is_slide(specimen.image.size) else min(SEGMENTS_IN_A_CROP, math.ceil(along[-1] / SHORTEST_SEGMENT_PX))
    count = max(least, round(along[-1] * specimen.microns_per_pixel / SEGMENT_UM))
    chords_in_each = 2 * math.ceil(max(4, len(body) / count) / 2) + 1
    segments = []
    for number, (start, stop) in enumerate(pairwise(np.linspace(0, along[-1], count + 1)), 1):
        at = np.linspace(start, stop, chords_in_each)
        base, surface = interpolated(body.left, along, at), interpolated(body.right, along, at)
        cut_off, branching = (np.interp(at, along, flags) > 0 for flags in (body.cut_off, body.branching))
        lengths = np.hypot(*(surface - base).T)[~cut_off & ~branching]
        segment = Segment(number, PieceStatus.MEASURED, base, surface, interpolated(body.axis, along, at), stop - start)
        if len(lengths) < LEAST_WHOLE_CHORDS * len(at) or _chords_cross(segment):
            segments.append(replace(segment, status=PieceStatus.CUT_OFF if cut_off.any() else PieceStatus.TANGENTIAL))
        else:
            segments.append(replace(segment, chords_px=(lengths.mean(), lengths.min(), lengths.max())))
    return segments


def _chords_cross(segment: Segment) -> bool:
    """Whether the chords cross, as they do where a bend is tighter than the epithelium is thick."""
    across = (segment.surface - segment.base)[len(segment.base) // 2]
    onwards = np.array([across[1], -across[0]]) / max(math.hypot(*across), 1e-9)
    progress = [(side[-1] - side[0]) @ onwards for side in (segment.base, segment.surface)]
    return bool(min(progress) < -0.5 * segment.length_px)
