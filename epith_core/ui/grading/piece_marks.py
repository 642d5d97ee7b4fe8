"""Pieces, segments and votes as marks for the viewer."""

import math
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from epith_core.grading.curves import PointArray
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import Piece, PieceStatus, Segment
from epith_core.grading.suggestions import Suggestion
from epith_core.masks.labels import Label
from epith_core.ui.viewer.marks import Mark
from epith_core.workspace.review.commands import Command

SEGMENT, AXIS, BASE, LEFT_OUT, CHOSEN = "#00e5ff", "#ffffff", "#000000", "#757575", "#ffea00"
BASE_HEIGHT = 0.04
"""Just inside, where the mask's own outline does not hide it."""
TOLERANCE_PX = 0.7

Clicking = Callable[[Piece, Segment], Command | None]
"""What a click on a segment stores."""


def marks_of(pieces: Sequence[Piece], chosen: Piece, suggestion: Suggestion | None, clicking: Clicking) -> list[Mark]:
    votes = suggestion.by_segment if suggestion else {}
    marks = [mark for piece in pieces for mark in _marks(piece, votes, clicking)]
    if len(pieces) > 1:
        marks.insert(0, Mark(_thinned(chosen.outline), CHOSEN, closed=True))
    return marks


def _marks(piece: Piece, votes: dict[tuple[int, int], Grade], clicking: Clicking) -> Iterator[Mark]:
    if not piece.segments:
        yield Mark(_thinned(piece.outline), LEFT_OUT, closed=True, selects=piece.anchor)
        return
    # Narrow segments have no room for a label each.
    labelled = math.ceil(np.median([each.chords_px[0] / each.length_px for each in piece.segments if each.thirds]) / 4)
    for segment in piece.segments:
        counts, vote = piece.status_of(segment) == PieceStatus.MEASURED, votes.get((piece.number, segment.number))
        colour = LEFT_OUT if not counts else Label(vote).hex_colour if vote else SEGMENT
        label = (
            (f"{vote}?" if vote else str(segment.number))
            if counts and segment.number % labelled == labelled // 2
            else ""
        )
        filled = bool(vote) or not counts
        yield Mark(_thinned(segment.outline), colour, True, filled, label, piece.anchor, clicking(piece, segment))
    if piece.status == PieceStatus.MEASURED:
        base = np.vstack([segment.line_at(BASE_HEIGHT) for segment in piece.segments])
        yield Mark(_thinned(base), BASE)
        yield Mark(_thinned(piece.axis), AXIS)


def _thinned(points: PointArray) -> list[tuple[float, float]]:
    kept = cv2.approxPolyDP(points.astype(np.float32), TOLERANCE_PX, False)
    return [(round(x, 1), round(y, 1)) for x, y in kept.reshape(-1, 2).tolist()]
