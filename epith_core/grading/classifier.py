"""A linear classifier of segments, and the stretches or the vote that make grades of them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from epith_core.grading.grades import Grade
from epith_core.grading.measurements import THIRDS, Segment, Third

Matrix = NDArray[np.float64]

FEATURE_COUNT = 1 + len(THIRDS) * len(fields(Third))
WEIGHT_OF_AN_EXAMPLE = 3.0
"""One example's weight against the penalty on the coefficients. Its segments share that weight."""
COST_OF_A_BORDER = 1.5
"""The natural logarithm of the odds that segments must gain by a change of grade between two neighbours."""
MOST_DEVIATIONS = 5.0
MOST_SHARE_OUT_OF_RANGE = 0.1


@dataclass(frozen=True)
class Example:
    """The segments of one image that have one grade."""

    case: str
    grade: Grade
    features: Matrix
    """A row for each segment."""
    lengths: NDArray[np.float64]

    @classmethod
    def of(cls, case: str, grade: Grade, segments: Sequence[Segment], microns_per_pixel: float) -> Self:
        return cls(case, grade, features_of(segments, microns_per_pixel), lengths_of(segments))


@dataclass(frozen=True)
class Grader:
    """`grades` go from mild to severe, and `coefficients` has a row for each."""

    grades: tuple[Grade, ...]
    means: NDArray[np.float64]
    deviations: NDArray[np.float64]
    coefficients: Matrix
    intercepts: NDArray[np.float64]
    ranges: Matrix
    """The least and the greatest of each measure in training."""

    def is_familiar(self, features: Matrix) -> NDArray[np.bool_]:
        """Whether the segments resemble those in training. Another stain or organ may not."""
        is_beyond = (features < self.ranges[0] - self.deviations) | (features > self.ranges[1] + self.deviations)
        return np.asarray(is_beyond.mean(axis=1) <= MOST_SHARE_OUT_OF_RANGE)

    def votes(self, features: Matrix) -> list[Grade]:
        return [self.grades[index] for index in self._scores(features).argmax(axis=1)]

    def grades_along(self, features: Matrix, lengths: NDArray[np.float64]) -> list[Grade]:
        """A grade for each segment of a strip: the likeliest sequence, if each change of grade has a cost.

        So a clear focus stands, and a doubtful vote does not. A strip of one grade gets it by the vote of all.
        """
        scores, stays = self._scores(features), np.eye(len(self.grades))
        totals, steps = scores[0], []
        for score in scores[1:]:
            reached = totals - COST_OF_A_BORDER * (1 - stays)
            steps.append(reached.argmax(axis=1))
            totals = reached.max(axis=1) + score
        path = [int(totals.argmax())]
        for came_from in reversed(steps):
            path.append(int(came_from[path[-1]]))
        if len(set(path)) == 1:
            return [self.elected(self.votes(features), lengths)] * len(path)
        return [self.grades[index] for index in reversed(path)]

    def elected(self, votes: Sequence[Grade], lengths: NDArray[np.float64]) -> Grade:
        """The grade voted for by the greatest length of epithelium; in a tie, the more severe."""
        totals = {grade: round(lengths[np.equal(votes, grade)].sum() / lengths.sum(), 6) for grade in self.grades}
        return max(reversed(self.grades), key=totals.__getitem__)

    def _scores(self, features: Matrix) -> Matrix:
        return np.asarray(_standardised(features, self.means, self.deviations) @ self.coefficients.T + self.intercepts)


def features_of(segments: Sequence[Segment], microns_per_pixel: float) -> Matrix:
    """The segments' measures, in microns so that images of different scales can share a grader."""
    return np.array(
        [
            [np.log(segment.chords_px[0] * microns_per_pixel)]
            + [value for third in segment.thirds for value in (*third.sizes(microns_per_pixel), *astuple(third)[3:])]
            for segment in segments
        ]
    )


def lengths_of(segments: Sequence[Segment]) -> NDArray[np.float64]:
    return np.array([segment.length_px for segment in segments])


def fit(examples: Sequence[Example], scale: Sequence[Grade]) -> Grader:
    """Multinomial logistic regression, in which each grade counts alike however rare it is."""
    from sklearn.linear_model import LogisticRegression

    given = [example.grade for example in examples]
    grades = tuple(grade for grade in scale if grade in given)
    features = np.ma.masked_invalid(np.vstack([example.features for example in examples]))
    means, deviations = features.mean(axis=0).filled(0), np.maximum(features.std(axis=0).filled(0), 1e-3)
    coefficients, intercepts = np.zeros((len(grades), len(means))), np.zeros(len(grades))
    if len(grades) > 1:
        labels = np.concatenate([np.full(len(each.lengths), grades.index(each.grade)) for each in examples])
        weights = np.concatenate([each.lengths / each.lengths.sum() / given.count(each.grade) for each in examples])
        weights *= WEIGHT_OF_AN_EXAMPLE * len(examples) / weights.sum()
        model = LogisticRegression(max_iter=1000).fit(_standardised(features.data, means, deviations), labels, weights)
        # For two grades there is one row, which scores the second against the first.
        coefficients[-len(model.coef_) :], intercepts[-len(model.coef_) :] = model.coef_, model.intercept_
    ranges = np.array([features.min(axis=0).filled(0), features.max(axis=0).filled(0)])
    return Grader(grades, means, deviations, coefficients, intercepts, ranges)


def _standardised(features: Matrix, means: NDArray[np.float64], deviations: NDArray[np.float64]) -> Matrix:
    """Scale the features to the training data. A missing value is taken to be the average."""
    return np.nan_to_num((features - means) / deviations).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
