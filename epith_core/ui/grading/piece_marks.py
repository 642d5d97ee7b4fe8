"""Pieces, segments and votes as shapes for the viewer."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from epith_core.grading.curves import PointArray
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import Piece, PieceStatus, Segment
from epith_core.grading.suggestions import Suggestion
from epith_core.ui.viewer.shapes import Shape

SEGMENT, AXIS, BASE, LEFT_OUT, CHOSEN = "#00e5ff", "#ffffff", "#000000", "#757575", "#ffea00"
GRADE_COLOURS = {
    Grade.NORMAL: "#00c853",
    Grade.CIN1: "#ffd600",
    Grade.CIN2: "#ff6d00",
    Grade.HSIL: "#ff3d00",
    Grade.CIN3: "#d50000",
}
BASE_HEIGHT = 0.04
"""Just inside, where the mask's own outline does not hide it."""
TOLERANCE_PX = 0.7


def shapes_of(pieces: Sequence[Piece], chosen: Piece, suggestion: Suggestion | None) -> list[Shape]:
    shapes = [shape for piece in pieces for shape in _shapes(piece, suggestion.votes if suggestion else {})]
    if len(pieces) > 1:
        shapes.insert(0, Shape("chosen", _thinned(chosen.outline), CHOSEN, closed=True, clickable=False))
    return shapes


def clicked(pieces: Sequence[Piece], shape_id: str) -> tuple[Piece, Segment | None] | None:
    """None if the shape belongs to measurements that have since been replaced."""
    for piece in pieces:
        for segment in (None, *piece.segments):
            if _id(piece, segment) == shape_id:
                return piece, segment
    return None


def _id(piece: Piece, segment: Segment | None = None) -> str:
    return f"{piece.number}.{segment.number if segment else 0}@{piece.anchor[0]},{piece.anchor[1]}"


def _shapes(piece: Piece, votes: dict[tuple[int, int], Grade]) -> Iterator[Shape]:
    if not piece.segments:
        yield Shape(_id(piece), _thinned(piece.outline), LEFT_OUT, closed=True)
        return
    # Narrow segments have no room for a label each.
    labelled = math.ceil(np.median([each.chords_px[0] / each.length_px for each in piece.segments if each.thirds]) / 4)
    for segment in piece.segments:
        counts, vote = piece.status_of(segment) == PieceStatus.MEASURED, votes.get((piece.number, segment.number))
        colour = GRADE_COLOURS[vote] if vote else SEGMENT if counts else LEFT_OUT
        label = (vote or str(segment.number)) if counts and segment.number % labelled == labelled // 2 else ""
        yield Shape(_id(piece, segment), _thinned(segment.outline), colour, True, bool(vote) or not counts, label)
    if piece.status == PieceStatus.MEASURED:
        base = np.vstack([segment.line_at(BASE_HEIGHT) for segment in piece.segments])
        yield Shape(f"base {piece.number}", _thinned(base), BASE, clickable=False)
        yield Shape(f"axis {piece.number}", _thinned(piece.axis), AXIS, clickable=False)


def _thinned(points: PointArray) -> list[tuple[float, float]]:
    kept = cv2.approxPolyDP(points.astype(np.float32), TOLERANCE_PX, False)
    return [(round(x, 1), round(y, 1)) for x, y in kept.reshape(-1, 2).tolist()]
