"""From an image and its mask to measured pieces. It holds one piece's shape and a few segments' pixels at a time."""

import math
import os
from collections import Counter
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from epith_core.geometry import Box
from epith_core.grading.axis import Axis, Chords, find_axis
from epith_core.grading.curves import distances_along, interpolated
from epith_core.grading.measurements import BasalEvidence, Piece, PieceStatus, Segment
from epith_core.grading.piece_shape import PieceShape
from epith_core.grading.polarity import is_lining, side_by_nuclei, side_by_stroma, without_linings
from epith_core.grading.segment_features import Specimen, examined
from epith_core.grading.skeleton import rough_axis
from epith_core.grading.stains import Stains
from epith_core.grading.surroundings import Surroundings
from epith_core.images.source import ImageSource
from epith_core.masks.chunkwise import combine
from epith_core.masks.components import objects
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNKNOWN, UNREVIEWED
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
RING_HOLE_LENGTH = 0.6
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
    """The pieces of the mask's known epithelium, the largest first. `microns_per_pixel` may be an assumed scale."""
    epithelium = combine(lambda flags: flags & (EPITHELIUM | UNKNOWN) == EPITHELIUM, mask)
    # An outline drawn on an unreviewed slide is an edge all the same, unless epithelium goes on beyond it.
    unseen = combine(lambda flags: (flags & IGNORED > 0) | (~flags & (EPITHELIUM | UNREVIEWED) == 0), mask)
    found = objects(epithelium)
    least_area = max(SMALLEST_PIECE_CELLS, SMALLEST_PIECE_UM2 / (microns_per_pixel * mask_downsample) ** 2)
    order = [index for index in np.argsort(-found.areas_px, kind="stable") if found.areas_px[index] >= least_area]
    if not order:
        return []
    specimen = Specimen(image, Stains.of(image), epithelium, mask_downsample, microns_per_pixel)
    shares = found.areas_px[order].cumsum() / found.areas_px[order].sum()
    pieces = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
        for number, index in enumerate(order, 1):
            shape = PieceShape.cut_out(found.one(index), found.box(index), unseen, mask_downsample)
            pieces.append(_piece(number, specimen, shape, found.box(index), threads))
            progress(float(shares[number - 1]))
    return pieces


def _piece(number: int, specimen: Specimen, shape: PieceShape, bounds: Box, threads: Executor) -> Piece:
    bare = Piece(number, _why_no_axis(shape, specimen.microns_per_pixel), shape.anchor, shape.outline, NO_POINTS)
    if shape.longest_hole_share > RING_HOLE_LENGTH:
        return replace(bare, status=PieceStatus.RING)
    surroundings = Surroundings.of(
        specimen.image,
        specimen.stains,
        specimen.epithelium,
        specimen.mask_downsample,
        bounds,
        specimen.microns_per_pixel,
    )
    rough = rough_axis(shape, surroundings)
    axis = find_axis(shape, rough) if rough else None
    shortest_px = SHORTEST_ON_A_SLIDE_UM / specimen.microns_per_pixel if is_slide(specimen.image.size) else 0
    if axis is None or distances_along(axis.points)[-1] < shortest_px:
        return bare
    left_is_basal = side_by_stroma(axis.body, surroundings)
    if not _is_strip(axis, shape, on_stroma=left_is_basal is not None):
        return bare
    segments = tuple(threads.map(partial(examined, specimen), _cut(axis.body, specimen)))
    measured = [segment for segment in segments if segment.status == PieceStatus.MEASURED]
    if not measured:
        return replace(bare, status=Counter(segment.status for segment in segments).most_common(1)[0][0])
    evidence = BasalEvidence.STROMA
    if left_is_basal is None:
        left_is_basal, evidence = side_by_nuclei(measured)
    status = PieceStatus.LINING if is_lining(measured, specimen.microns_per_pixel) else PieceStatus.MEASURED
    if status == PieceStatus.MEASURED:
        segments = without_linings(segments, specimen.microns_per_pixel)
    piece = replace(bare, status=status, axis=axis.points, segments=segments, basal_evidence=evidence)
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
        segment = Segment(number, PieceStatus.MEASURED, base, surface, stop - start)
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
