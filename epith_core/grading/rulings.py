"""A reviewer's exclusions and flips. Each holds for the tissue that it was made on, whatever the outline becomes."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import cv2
import numpy as np
import shapely

from epith_core.grading.curves import Flags, PointArray
from epith_core.grading.measurements import BasalEvidence, Piece, PieceStatus, PixelPosition, Segment

OUTLINE_TOLERANCE_PX = 2
LEAST_SHARE_TO_TURN_A_PIECE = 1 / 3
"""A chosen base holds for tissue that was joined on later, unless that is by far the greater part."""
_SAMPLES_ALONG, _HEIGHTS = 7, (0.3, 0.5, 0.7)


class RulingKind(StrEnum):
    EXCLUDE_PIECE = "exclude-piece"
    INCLUDE_PIECE = "include-piece"
    EXCLUDE_SEGMENT = "exclude-segment"
    INCLUDE_SEGMENT = "include-segment"
    BASE = "base"
    """It names the basal side. Storing a "flip" instead would go wrong if the automatic guess changed."""


_OF_PIECES = {RulingKind.EXCLUDE_PIECE: PieceStatus.EXCLUDED, RulingKind.INCLUDE_PIECE: PieceStatus.MEASURED}
_OF_SEGMENTS = {RulingKind.EXCLUDE_SEGMENT: PieceStatus.EXCLUDED, RulingKind.INCLUDE_SEGMENT: PieceStatus.MEASURED}


@dataclass(frozen=True)
class Choice:
    """What a reviewer asks of a piece on screen. The point lies in the segment, or on the side, that is meant."""

    kind: RulingKind
    piece: int
    point: PixelPosition


@dataclass(frozen=True)
class Ruling:
    kind: RulingKind
    tissue: PointArray
    """A polygon in image pixels. For a base it runs along the basal side, and then back along the surface."""

    @classmethod
    def on(cls, piece: Piece, kind: RulingKind, point: PixelPosition) -> Self:
        """For a piece that has segments."""
        if kind in _OF_PIECES:
            return cls(kind, piece.outline)
        if kind in _OF_SEGMENTS:
            return cls(kind, min(piece.segments, key=lambda each: math.dist(each.point_at(0.5), point)).outline)
        to_base, to_surface = (
            min(np.hypot(*(segment.line_at(height) - point).T).min() for segment in piece.segments)
            for height in (0.2, 0.8)
        )
        chords = np.vstack([np.hstack([each.base, each.surface]) for each in piece.segments])
        base, surface = (chords[:, :2], chords[:, 2:])[:: 1 if to_base <= to_surface else -1]
        return cls(kind, np.vstack([base, surface[::-1]]))


def piece_toggled(piece: Piece) -> Choice:
    kind = RulingKind.EXCLUDE_PIECE if piece.status == PieceStatus.MEASURED else RulingKind.INCLUDE_PIECE
    return Choice(kind, piece.number, piece.anchor)


def segment_toggled(piece: Piece, segment: Segment) -> Choice:
    kind = RulingKind.EXCLUDE_SEGMENT if segment.status == PieceStatus.MEASURED else RulingKind.INCLUDE_SEGMENT
    return Choice(kind, piece.number, segment.point_at(0.5))


def base_flipped(piece: Piece) -> Choice:
    measurable = [segment for segment in piece.segments if segment.thirds]
    return Choice(RulingKind.BASE, piece.number, measurable[len(measurable) // 2].point_at(0.8))


def piece_at(pieces: Sequence[Piece], point: PixelPosition) -> Piece | None:
    """The smallest piece whose outline holds the point, as one piece may lie in the hole of another."""
    holding = [
        piece
        for piece in pieces
        if cv2.pointPolygonTest(piece.outline.astype(np.float32), point, True) >= -OUTLINE_TOLERANCE_PX
    ]
    return min(holding, key=lambda piece: cv2.contourArea(piece.outline.astype(np.float32)), default=None)


def with_rulings(pieces: Sequence[Piece], rulings: Iterable[Ruling]) -> list[Piece]:
    """A segment follows the latest ruling on most of its tissue."""
    areas = [(ruling, shapely.Polygon(ruling.tissue)) for ruling in rulings if len(ruling.tissue) > 2]
    if not areas:
        return list(pieces)
    tree = shapely.STRtree([area for _, area in areas])
    ruled = []
    for piece in pieces:
        near = [areas[index] for index in sorted(tree.query(shapely.multipoints(piece.outline)))]
        if near and piece.segments:
            samples = np.array([_samples(segment) for segment in piece.segments])
            covers = [(ruling, shapely.contains_xy(area, samples[..., 0], samples[..., 1])) for ruling, area in near]
            piece = _with_base(_with_exclusions(piece, covers), covers)
        ruled.append(piece)
    return ruled


_Covers = Sequence[tuple[Ruling, Flags]]
"""Each ruling, with a row for each segment that says which of its sample points the ruling covers."""


def _samples(segment: Segment) -> PointArray:
    along = ((np.arange(_SAMPLES_ALONG) + 0.5) / _SAMPLES_ALONG * (len(segment.base) - 1)).round().astype(int)
    return np.vstack([segment.line_at(height)[along] for height in _HEIGHTS])


def _with_exclusions(piece: Piece, covers: _Covers) -> Piece:
    """Segments that were excluded one by one stay so when their piece is brought back."""
    shape = covers[0][1].shape
    of_piece = np.full(shape, piece.status, object)
    own = np.array([[segment.status] * shape[1] for segment in piece.segments], object)
    for ruling, covered in covers:
        if ruling.kind in _OF_PIECES:
            of_piece[covered] = _OF_PIECES[ruling.kind]
        elif ruling.kind in _OF_SEGMENTS:
            own[covered] = _OF_SEGMENTS[ruling.kind]
            if ruling.kind == RulingKind.INCLUDE_SEGMENT:
                of_piece[covered] = PieceStatus.MEASURED
    outer = [_commonest(row) if each.thirds else None for row, each in zip(of_piece, piece.segments, strict=True)]
    status = PieceStatus.MEASURED if PieceStatus.MEASURED in outer else _commonest(filter(None, outer))
    segments = tuple(
        replace(segment, status=_commonest(row) if wider == status else wider) if wider else segment
        for segment, row, wider in zip(piece.segments, own, outer, strict=True)
    )
    return replace(piece, status=status, segments=segments)


def _commonest(statuses: Iterable[str]) -> PieceStatus:
    return PieceStatus(Counter(statuses).most_common(1)[0][0])


def _with_base(piece: Piece, covers: _Covers) -> Piece:
    agrees: dict[int, bool] = {}
    for ruling, covered in covers:
        if ruling.kind == RulingKind.BASE:
            base, surface = np.split(ruling.tissue, 2)
            middles, upwards = (base + surface[::-1]) / 2, surface[::-1] - base
            for index in np.flatnonzero(covered.mean(axis=1) > 0.5).tolist():
                segment = piece.segments[index]
                nearest = np.hypot(*(middles - segment.point_at(0.5)).T).argmin()
                agrees[index] = upwards[nearest] @ np.subtract(segment.point_at(1), segment.point_at(0)) >= 0
    if not agrees:
        return piece
    if len(agrees) >= LEAST_SHARE_TO_TURN_A_PIECE * len(piece.segments):
        stays = 2 * sum(agrees.values()) >= len(agrees)
        return replace(piece if stays else piece.flipped(), basal_evidence=BasalEvidence.REVIEWER)
    segments = tuple(each if agrees.get(index, True) else each.flipped() for index, each in enumerate(piece.segments))
    return replace(piece, segments=segments)
