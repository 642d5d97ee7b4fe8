"""What measuring an image yields. Light to import: reading stored measurements needs no image library."""

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise

import numpy as np

from epith_core.grading.curves import PointArray
from epith_core.grading.grades import Grade
from epith_core.masks.labels import Label

MEASURING_VERSION = 1
"""Raise it when a measurement changes: cached ones are then made again, and graders must be trained again."""
PIECES_VERSION = 2
"""Raise it when other pieces or segments are found. Cached ones are made again, and graders stay."""
THIRDS = ("lower", "middle", "upper")
BANDS = 12

PixelPosition = tuple[int, int]


class PieceStatus(StrEnum):
    MEASURED = "measured"
    EXCLUDED = "excluded by the reviewer"
    LINING = "left out: single-layered lining"
    GLANDULAR = "left out: glandular"
    ISLAND = "not measurable: island"
    RING = "not measurable: ring"
    TANGENTIAL = "not measurable: tangential cut or branch"
    CUT_OFF = "not measurable: runs out of view"


class BasalEvidence(StrEnum):
    STROMA = "stroma"
    NUCLEI = "nuclei"
    """Both sides look alike, so the side with more nuclei is taken for the base."""
    GUESS = "guess"
    REVIEWER = "reviewer"


@dataclass(frozen=True)
class Third:
    """The measures of one third of a segment's depth. Lengths are in image pixels; NaN means too few nuclei."""

    nuclei_per_px2: float
    nucleus_area_px2: float
    nuclear_spacing_px: float
    """The mean distance from a nucleus's centre to the nearest other."""
    nuclear_share: float
    haematoxylin_share: float
    pale_share: float
    texture_contrast: float
    texture_homogeneity: float
    texture_entropy: float

    def sizes(self, unit_per_px: float) -> tuple[float, float, float]:
        """Nuclei to a million square units, a nucleus's area, and their spacing."""
        area = unit_per_px**2
        return self.nuclei_per_px2 * 1e6 / area, self.nucleus_area_px2 * area, self.nuclear_spacing_px * unit_per_px


@dataclass(frozen=True)
class Segment:
    """A stretch of a strip. `base[i]` and `surface[i]` are the ends of a chord across it, in image pixels."""

    number: int
    status: PieceStatus
    base: PointArray
    surface: PointArray
    axis: PointArray
    """Where each chord crosses the piece's smoothed axis."""
    length_px: float
    chords_px: tuple[float, ...] = ()
    """The mean, least and greatest thickness."""
    thirds: tuple[Third, ...] = ()
    nuclei_per_px2: tuple[float, ...] = ()
    """The density of nuclei in each of `BANDS` bands, from the base to the surface."""
    label: Label | None = None
    """The one that covers most of it."""

    @property
    def outline(self) -> PointArray:
        return np.vstack([self.base, self.surface[::-1]])

    def point_at(self, height: float) -> PixelPosition:
        x, y = self.line_at(height)[len(self.base) // 2]
        return int(x), int(y)

    def line_at(self, height: float) -> PointArray:
        """The line at that share of the way from the base to the surface."""
        return self.base + height * (self.surface - self.base)

    def bands(self) -> list[PointArray]:
        lines = [self.line_at(band / BANDS) for band in range(BANDS + 1)]
        return [np.vstack([lower, upper[::-1]]) for lower, upper in pairwise(lines)]

    def flipped(self) -> Segment:
        thirds, profile = self.thirds[::-1], self.nuclei_per_px2[::-1]
        return replace(self, base=self.surface, surface=self.base, thirds=thirds, nuclei_per_px2=profile)


@dataclass(frozen=True)
class Piece:
    """A connected area of epithelium, or an arm of a branching one. If it is not measurable, it has no segments."""

    number: int
    status: PieceStatus
    anchor: PixelPosition
    """An image pixel deep inside it."""
    outline: PointArray
    axis: PointArray
    segments: tuple[Segment, ...] = ()
    basal_evidence: BasalEvidence | None = None
    grade: Grade | None = None
    """The worst of its labels."""

    @property
    def counted(self) -> list[Segment]:
        """The segments that are exported, that train and that vote."""
        return [segment for segment in self.segments if self.status_of(segment) == PieceStatus.MEASURED]

    def status_of(self, segment: Segment) -> PieceStatus:
        return segment.status if self.status == PieceStatus.MEASURED else self.status

    def including(self, *left_out: PieceStatus) -> Piece:
        """The piece as measured, where it was left out for one of those reasons."""
        kept = dict.fromkeys(left_out if self.segments else (), PieceStatus.MEASURED)
        segments = tuple(replace(each, status=kept.get(each.status, each.status)) for each in self.segments)
        return replace(self, status=kept.get(self.status, self.status), segments=segments)

    def flipped(self) -> Piece:
        return replace(self, segments=tuple(segment.flipped() for segment in self.segments))
