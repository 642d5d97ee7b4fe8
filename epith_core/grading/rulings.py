"""A reviewer's exclusions and flips. Each is tied to a point, so it finds its piece again after the outline changes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import cv2
import numpy as np

from epith_core.grading.measurements import BasalEvidence, Piece, PieceStatus, PixelPosition, Segment

OUTLINE_TOLERANCE_PX = 2


class RulingKind(StrEnum):
    EXCLUDE_PIECE = "exclude-piece"
    INCLUDE_PIECE = "include-piece"
    EXCLUDE_SEGMENT = "exclude-segment"
    INCLUDE_SEGMENT = "include-segment"
    BASE = "base"
    """The point marks the basal side. Storing a "flip" instead would go wrong if the automatic guess changed."""


@dataclass(frozen=True)
class Ruling:
    kind: RulingKind
    point: PixelPosition


def piece_toggled(piece: Piece) -> Ruling:
    return Ruling(
        RulingKind.EXCLUDE_PIECE if piece.status == PieceStatus.MEASURED else RulingKind.INCLUDE_PIECE, piece.anchor
    )


def segment_toggled(segment: Segment) -> Ruling:
    kind = RulingKind.EXCLUDE_SEGMENT if segment.status == PieceStatus.MEASURED else RulingKind.INCLUDE_SEGMENT
    return Ruling(kind, segment.point_at(0.5))


def base_flipped(piece: Piece) -> Ruling:
    measurable = [segment for segment in piece.segments if segment.thirds]
    return Ruling(RulingKind.BASE, measurable[len(measurable) // 2].point_at(0.8))


def piece_at(pieces: Sequence[Piece], point: PixelPosition) -> Piece | None:
    """The smallest piece whose outline holds the point, as one piece may lie in the hole of another."""
    holding = [
        piece
        for piece in pieces
        if cv2.pointPolygonTest(piece.outline.astype(np.float32), point, True) >= -OUTLINE_TOLERANCE_PX
    ]
    return min(holding, key=lambda piece: cv2.contourArea(piece.outline.astype(np.float32)), default=None)


def with_rulings(pieces: Sequence[Piece], rulings: Iterable[Ruling]) -> list[Piece]:
    """Later rulings overrule earlier ones."""
    ruled = {piece.number: piece for piece in pieces}
    for ruling in rulings:
        found = piece_at(pieces, ruling.point)
        if found and found.segments:
            ruled[found.number] = _applied(ruled[found.number], ruling)
    return list(ruled.values())


def _applied(piece: Piece, ruling: Ruling) -> Piece:
    if ruling.kind in (RulingKind.EXCLUDE_PIECE, RulingKind.INCLUDE_PIECE):
        return replace(
            piece, status=PieceStatus.EXCLUDED if ruling.kind == RulingKind.EXCLUDE_PIECE else PieceStatus.MEASURED
        )
    if ruling.kind == RulingKind.BASE:
        to_base, to_surface = (
            min(np.hypot(*(segment.line_at(height) - ruling.point).T).min() for segment in piece.segments)
            for height in (0.2, 0.8)
        )
        return replace(piece if to_base <= to_surface else piece.flipped(), basal_evidence=BasalEvidence.REVIEWER)
    nearest = min(piece.segments, key=lambda segment: math.dist(segment.point_at(0.5), ruling.point))
    if not nearest.thirds:
        return piece
    changed = replace(
        nearest, status=PieceStatus.EXCLUDED if ruling.kind == RulingKind.EXCLUDE_SEGMENT else PieceStatus.MEASURED
    )
    return replace(piece, segments=tuple(changed if each is nearest else each for each in piece.segments))
