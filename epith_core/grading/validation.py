"""Cross-validation by case, and the rule that says whether a grader may make suggestions."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from epith_core.grading.classifier import Example, fit
from epith_core.grading.grades import BY_SEVERITY, Grade

FOUR_TIERS = (Grade.NORMAL, Grade.CIN1, Grade.CIN2, Grade.CIN3)
THREE_TIERS = (Grade.NORMAL, Grade.CIN1, Grade.HSIL)
FOLDS = 5
MOST_CHANCE = 0.01
MOST_SHARE_OF_ERRORS = 2 / 3
"""A grader may make at most this share of the errors made by always guessing the commonest grade."""
CASES_FOR_A_GRADE = 10
WELL_RECOGNISED = 0.7


@dataclass(frozen=True)
class Validation:
    """Each example was graded by a classifier that had seen nothing of its case."""

    scale: tuple[Grade, ...]
    confusion: NDArray[np.int64]
    """A row for each given grade, and a column for each suggested one."""
    cases: tuple[int, ...]
    """How many cases have each grade."""
    cases_won: int
    cases_lost: int
    """The cases on which the grader did worse than always guessing the commonest grade."""

    @property
    def examples(self) -> int:
        return int(self.confusion.sum())

    @property
    def commonest(self) -> Grade:
        return self.scale[int(self.confusion.sum(axis=1).argmax())]

    @property
    def commonest_accuracy(self) -> float:
        return int(self.confusion.sum(axis=1).max()) / self.examples

    @property
    def exact_accuracy(self) -> float:
        return self._share(self._steps() == 0)

    @property
    def within_one_accuracy(self) -> float:
        return self._share(self._steps() <= 1)

    @property
    def two_tier_accuracy(self) -> float:
        """Agreement on normal, LSIL or HSIL."""
        tiers = np.minimum(np.arange(len(self.scale)), THREE_TIERS.index(Grade.HSIL))
        return self._share(np.equal.outer(tiers, tiers))

    @property
    def weighted_kappa(self) -> float | None:
        """With quadratic weights. Undefined where all grades are one."""
        by_chance = np.outer(self.confusion.sum(axis=1), self.confusion.sum(axis=0)) / self.examples
        observed, expected = (float((counts * self._steps() ** 2).sum()) for counts in (self.confusion, by_chance))
        return 1 - observed / expected if expected else None

    @property
    def clearly_beats_guessing(self) -> bool:
        """Whether it makes clearly fewer errors, and wins more cases than luck explains (a one-sided sign test)."""
        decided = self.cases_won + self.cases_lost
        chance = sum(math.comb(decided, losses) for losses in range(self.cases_lost + 1)) / (1 << decided)
        return chance <= MOST_CHANCE and 1 - self.exact_accuracy <= MOST_SHARE_OF_ERRORS * (1 - self.commonest_accuracy)

    @property
    def cases_wanted(self) -> dict[Grade, int]:
        """What to label next: ten cases of each grade, then half as many again of those that are often missed."""
        counts = dict(zip(self.scale, self.cases, strict=True))
        short = {grade: CASES_FOR_A_GRADE - count for grade, count in counts.items() if count < CASES_FOR_A_GRADE}
        if short or self.clearly_beats_guessing:
            return short
        recalls = self.confusion.diagonal() / self.confusion.sum(axis=1)
        missed = recalls <= max(WELL_RECOGNISED, recalls.min())
        return {grade: math.ceil(counts[grade] / 2) for grade, wanted in zip(self.scale, missed, strict=True) if wanted}

    def _steps(self) -> NDArray[np.intp]:
        ranks = np.arange(len(self.scale))
        return np.abs(np.subtract.outer(ranks, ranks))

    def _share(self, cells: NDArray[np.bool_]) -> float:
        return int(self.confusion[cells].sum()) / self.examples


def on_one_scale(examples: Sequence[Example]) -> tuple[tuple[Grade, ...], list[Example]]:
    """A bare HSIL is neither CIN2 nor CIN3. If it is the lab's usual word, they join it; if not, it is left out."""
    counts = Counter(example.grade for example in examples)
    if counts[Grade.HSIL] <= counts[Grade.CIN2] + counts[Grade.CIN3]:
        return FOUR_TIERS, [example for example in examples if example.grade in FOUR_TIERS]
    gradable = [example for example in examples if example.grade in (*FOUR_TIERS, Grade.HSIL)]
    return THREE_TIERS, [each if each.grade in THREE_TIERS else replace(each, grade=Grade.HSIL) for each in gradable]


def cross_validate(examples: Sequence[Example], scale: tuple[Grade, ...]) -> Validation:
    """With fewer than two cases nothing can be held out, and the confusion matrix is empty."""
    by_case: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_case[example.case].append(example)

    def worst_then_shuffled(case: str) -> tuple[int, bytes]:
        return max(BY_SEVERITY.index(each.grade) for each in by_case[case]), hashlib.sha256(case.encode()).digest()

    # Dealt out in order of grade, each fold gets its share of each.
    cases = sorted(by_case, key=worst_then_shuffled)
    given = [example.grade for example in examples]
    commonest = max(scale, key=given.count)
    confusion, leads = np.zeros((len(scale),) * 2, np.int64), Counter[str]()
    for fold in range(min(FOLDS, len(cases)) if len(cases) > 1 else 0):
        held_out = set(cases[fold::FOLDS])
        grader = fit([example for example in examples if example.case not in held_out], scale)
        for example in (example for example in examples if example.case in held_out):
            suggested = max(grader.grades_along(example.features, example.lengths), key=scale.index)
            confusion[scale.index(example.grade), scale.index(suggested)] += 1
            leads[example.case] += (suggested == example.grade) - (commonest == example.grade)
    counts = tuple(len({example.case for example in examples if example.grade == grade}) for grade in scale)
    won, lost = sum(lead > 0 for lead in leads.values()), sum(lead < 0 for lead in leads.values())
    return Validation(scale, confusion, counts, won, lost)
