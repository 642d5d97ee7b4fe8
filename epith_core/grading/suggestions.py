"""The grades that the grader suggests: for each stretch of epithelium, and so for the image."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import shapely

from epith_core.grading.classifier import Grader, features_of, lengths_of
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import Piece

EDGE_PX = 1.5
"""In mask pixels. A piece's outline is simplified, so an area reaches this far beyond it."""


@dataclass(frozen=True)
class Stretch:
    """Neighbouring segments of one grade, from `first` to `last`. Those between them that do not count go with them."""

    piece: int
    first: int
    last: int
    grade: Grade


@dataclass(frozen=True)
class Suggestion:
    grade: Grade
    stretches: list[Stretch]
    unfamiliar_pieces: int

    @property
    def by_segment(self) -> dict[tuple[int, int], Grade]:
        """Keyed by the numbers of the piece and of the segment."""
        return {
            (each.piece, number): each.grade for each in self.stretches for number in range(each.first, each.last + 1)
        }


def suggest(grader: Grader, pieces: Sequence[Piece], microns_per_pixel: float) -> Suggestion | None:
    """The worst stretch grades the image. A piece that is mostly unlike anything in training gets no suggestion."""
    stretches, unfamiliar = [], 0
    for piece in (piece for piece in pieces if piece.counted):
        features = features_of(piece.counted, microns_per_pixel)
        if grader.is_familiar(features).mean() < 0.5:
            unfamiliar += 1
            continue
        graded = zip(grader.grades_along(features, lengths_of(piece.counted)), piece.counted, strict=True)
        for grade, run in groupby(graded, key=lambda each: each[0]):
            numbers = [segment.number for _, segment in run]
            stretches.append(Stretch(piece.number, numbers[0], numbers[-1], grade))
    if not stretches:
        return None
    return Suggestion(max((each.grade for each in stretches), key=grader.grades.index), stretches, unfamiliar)


def area_of(stretch: Stretch, piece: Piece, mask_downsample: int) -> shapely.Geometry:
    """The part of the piece that is nearest to the stretch's axis, with its ridges and any tip, in image pixels."""
    numbers = np.concatenate([np.full(len(segment.base) - 1, segment.number) for segment in piece.segments])
    points = np.vstack([(each.axis[1:] + each.axis[:-1]) / 2 for each in piece.segments])
    outline = shapely.make_valid(shapely.Polygon(piece.outline)).buffer(EDGE_PX * mask_downsample)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), extend_to=outline, ordered=True))
    return shapely.union_all(cells[(numbers >= stretch.first) & (numbers <= stretch.last)]).intersection(outline)
