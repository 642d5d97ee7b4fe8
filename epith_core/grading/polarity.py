"""Which side of a strip is its base, and whether it has more than one layer of cells."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epith_core.grading.axis import Chords
from epith_core.grading.curves import Values
from epith_core.grading.measurements import BANDS, BasalEvidence, PieceStatus, Segment
from epith_core.grading.surroundings import Surroundings

CLEAR_DIFFERENCE = 0.2
"""The difference between the two sides' shares of tissue that tells the base from the surface."""
LEAST_STROMA = 0.4
"""The least share of tissue that counts as stroma. Less is debris beside a loose fragment."""
CLEAR_GRADIENT = 0.1
THINNEST_STRATIFIED_UM = 14.0
TALLEST_LINING_UM = 45.0
MOST_LAYERS_IN_A_LINING = 2.0
WIDEST_ROW_UM = 6.5


def side_by_stroma(chords: Chords, surroundings: Surroundings) -> bool | None:
    """Whether the left side is the one that rests on tissue; None if the two sides look alike."""
    left, right = _tissue_beside(chords, surroundings)
    if left is None or right is None or abs(left - right) < CLEAR_DIFFERENCE or max(left, right) < LEAST_STROMA:
        return None
    return left > right


def is_buried(chords: Chords, surroundings: Surroundings) -> bool:
    """Whether it has tissue on both sides, as a rete ridge or a follicle has."""
    return all(share is None or share >= LEAST_STROMA for share in _tissue_beside(chords, surroundings))


def _tissue_beside(chords: Chords, surroundings: Surroundings) -> tuple[float | None, float | None]:
    chords = chords[chords.whole]
    leftwards = (chords.left - chords.right) / np.maximum(chords.lengths, 1e-9)[:, None]
    return surroundings.tissue_beyond(chords.left, leftwards), surroundings.tissue_beyond(chords.right, -leftwards)


def side_by_nuclei(segments: Sequence[Segment]) -> tuple[bool, BasalEvidence]:
    """Whether the segments' present base is the side with more nuclear material."""
    shares = [[third.nuclear_share for third in segment.thirds] for segment in segments]
    lower, _, upper = np.nansum(shares, axis=0)
    is_clear = abs(lower - upper) > CLEAR_GRADIENT * (lower + upper)
    return bool(lower >= upper), BasalEvidence.NUCLEI if is_clear else BasalEvidence.GUESS


def is_lining(segments: Sequence[Segment], microns_per_pixel: float) -> bool:
    """Whether it is one layer of cells: very thin, or as tall as a columnar cell with its nuclei in a row."""
    thickness_px = float(np.median([segment.chords_px[0] for segment in segments]))
    thickness_um = thickness_px * microns_per_pixel
    if not THINNEST_STRATIFIED_UM <= thickness_um <= TALLEST_LINING_UM:
        return thickness_um < THINNEST_STRATIFIED_UM
    profile = np.nansum([segment.nuclei_per_px2 for segment in segments], axis=0) / len(segments)
    if profile.sum() == 0:
        return False
    nuclear_share = np.nanmean([third.nuclear_share for segment in segments for third in segment.thirds])
    nuclei_on_a_chord = thickness_px * math.sqrt(4 / math.pi * nuclear_share * profile.mean())
    return bool(nuclei_on_a_chord < MOST_LAYERS_IN_A_LINING and _spread(profile) * thickness_um < WIDEST_ROW_UM)


def without_linings(segments: Sequence[Segment], microns_per_pixel: float) -> tuple[Segment, ...]:
    """Mark the single-layered segments of a strip, which it has at a squamocolumnar junction."""
    thin_px = max(segment.chords_px[0] for segment in segments if segment.thirds) / 2
    return tuple(
        replace(each, status=PieceStatus.LINING)
        if each.thirds and each.chords_px[0] < thin_px and is_lining([each], microns_per_pixel)
        else each
        for each in segments
    )


def _spread(profile: Values) -> float:
    """The standard deviation of the nuclei's heights, as a share of the thickness."""
    heights = np.arange(BANDS) / BANDS
    return math.sqrt(np.average((heights - np.average(heights, weights=profile)) ** 2, weights=profile))
