"""A suggested grade for an image and for each of its pieces, with the votes behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

from epith_core.grading.classifier import Grader, features_of, lengths_of
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import Piece


@dataclass(frozen=True)
class Suggestion:
    grade: Grade
    by_piece: dict[int, Grade]
    votes: dict[tuple[int, int], Grade]
    """Each segment's vote, keyed by the numbers of its piece and of the segment."""
    unfamiliar_pieces: int


def suggest(grader: Grader, pieces: Sequence[Piece], microns_per_pixel: float, *, slide: bool) -> Suggestion | None:
    """All of a picture's segments vote together. On a slide each piece votes, and the worst piece decides.

    A piece that is mostly unlike anything in training has no vote.
    """
    votes: dict[tuple[int, int], Grade] = {}
    by_piece, voters, unfamiliar = {}, [], 0
    for piece in (piece for piece in pieces if piece.counted):
        segments = piece.counted
        features = features_of(segments, microns_per_pixel)
        if grader.is_familiar(features).mean() < 0.5:
            unfamiliar += 1
            continue
        cast = grader.votes(features)
        by_piece[piece.number] = grader.elected(cast, lengths_of(segments))
        votes |= {(piece.number, segment.number): vote for segment, vote in zip(segments, cast, strict=True)}
        voters += segments
    if not voters:
        return None
    if slide:
        return Suggestion(max(by_piece.values(), key=grader.grades.index), by_piece, votes, unfamiliar)
    return Suggestion(grader.elected(list(votes.values()), lengths_of(voters)), by_piece, votes, unfamiliar)
