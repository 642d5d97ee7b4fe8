"""The agreement of each pair of readers, of all of them, and of the model with them."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from epith_core.grading.grades import BY_SEVERITY, Grade
from epith_core.workspace.agreement.comparison import NO_MASK, Comparison
from epith_core.workspace.agreement.statistics import Estimate, Floats, Integers, cohen_kappa, fleiss_kappa, mean

LEFT_OUT = -1
LABEL_DICE = {grade: f"{grade.lower()}_dice" for grade in (*BY_SEVERITY[1:], Grade.UNGRADABLE)}
HOW_GRADES_COUNT = (
    "The four grades are Normal, CIN1, CIN2 and CIN3. The three tiers are normal, LSIL (CIN1) and HSIL (CIN2, CIN3, "
    "or just HSIL). An image graded just HSIL counts only in the three-tier kappas. One that a reader graded "
    "Ungradable, AIS or Carcinoma is left out of all that reader's kappas."
)


@dataclass(frozen=True)
class GradeScale:
    prefix: str
    """Of its columns in the CSV."""
    steps: dict[Grade, int]

    @property
    def size(self) -> int:
        return max(self.steps.values()) + 1

    def of(self, comparison: Comparison) -> Integers:
        steps = np.full(comparison.grades.shape, LEFT_OUT)
        for grade, step in self.steps.items():
            steps[comparison.grades == grade.value] = step
        return steps


FOUR_GRADES = GradeScale("", {Grade.NORMAL: 0, Grade.CIN1: 1, Grade.CIN2: 2, Grade.CIN3: 3})
THREE_TIERS = GradeScale("tier_", {Grade.NORMAL: 0, Grade.CIN1: 1, Grade.CIN2: 2, Grade.CIN3: 2, Grade.HSIL: 2})
SCALES = (FOUR_GRADES, THREE_TIERS)


@dataclass(frozen=True)
class Pair:
    """Two readers, or a reader and the model."""

    first: str
    second: str
    counts: dict[str, int]
    estimates: dict[str, Estimate]
    """Both by their names in the CSV."""
    grade_table: pd.DataFrame | None = None
    """How many images got each grade from the first (rows) and the second."""


@dataclass(frozen=True)
class ModelAmongReaders:
    """Means of each image's mean Dice, all over the same images, none of which flatters the model."""

    among_readers: Estimate
    with_model: Estimate
    difference: Estimate


@dataclass(frozen=True)
class Figures:
    pairs: list[Pair]
    model_pairs: list[Pair]
    panel: list[str]
    """The readers of Fleiss' kappa; none unless three or more have graded one image."""
    of_panel: dict[str, Estimate]
    model: ModelAmongReaders

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        panel, readers = _panel(comparison), range(len(comparison.readers))
        with_model = [_model_pair(comparison, reader) for reader in readers]
        return cls(
            pairs=[_reader_pair(comparison, *pair) for pair in comparison.pairs],
            model_pairs=[pair for pair in with_model if pair.counts["images"]],
            panel=[comparison.readers[reader] for reader in panel],
            of_panel={f"fleiss_{scale.prefix}kappa": _fleiss(comparison, panel, scale) for scale in SCALES},
            model=_model_among_readers(comparison),
        )

    def table(self) -> pd.DataFrame:
        """A row for each pair. Those of readers repeat the panel's figures."""
        rows = [_cells(pair, self.of_panel) | {"fleiss_readers": "; ".join(self.panel)} for pair in self.pairs]
        table = pd.DataFrame([*rows, *(_cells(pair, {}) for pair in self.model_pairs)], columns=COLUMNS)
        return table.astype({name: "Int64" for name in COLUMNS if name.endswith("images")})


def _with_parts(*names: str) -> list[str]:
    return [f"{name}{part}" for name in names for part in ("", "_low", "_high", "_images")]


COLUMNS = [
    *("reader_a", "reader_b", "images"),
    *_with_parts("dice", "kappa", "weighted_kappa", "tier_kappa", "tier_weighted_kappa"),
    *("graded_images", "blind_images", "from_prediction_images"),
    *_with_parts("flattered_dice", "fleiss_kappa", "fleiss_tier_kappa"),
    "fleiss_readers",
    *_with_parts(*LABEL_DICE.values()),
]


def _cells(pair: Pair, further: dict[str, Estimate]) -> dict[str, object]:
    cells: dict[str, object] = {"reader_a": pair.first, "reader_b": pair.second, **pair.counts}
    for name, each in (pair.estimates | further).items():
        cells |= zip(_with_parts(name), (each.value, each.low, each.high, each.images), strict=True)
    return cells


def _reader_pair(comparison: Comparison, first: int, second: int) -> Pair:
    both, cases = [first, second], comparison.cases
    estimates = {"dice": mean(comparison.dice(first, second), cases)}
    estimates |= {LABEL_DICE[grade]: mean(each, cases) for grade, each in comparison.label_dice(first, second).items()}
    for scale in SCALES:
        steps = scale.of(comparison)[:, both]
        counted = (steps != LEFT_OUT).all(axis=1)
        for name, quadratic in (("kappa", False), ("weighted_kappa", True)):
            estimates[scale.prefix + name] = cohen_kappa(
                steps[counted], scale.size, cases[counted], quadratic=quadratic
            )
    grades, read = comparison.grades[:, both], comparison.has_read[:, both]
    flags = {
        "images": read,
        "graded_images": grades != "",
        "blind_images": read & comparison.blind[:, both],
        "from_prediction_images": comparison.from_prediction[:, both],
    }
    counts = {name: int(each.all(axis=1).sum()) for name, each in flags.items()}
    table = _grade_table(Counter(map(tuple, grades[(grades != "").all(axis=1)].tolist())))
    return Pair(comparison.readers[first], comparison.readers[second], counts, estimates, table)


def _grade_table(tally: Counter[tuple[str, ...]]) -> pd.DataFrame:
    used = {*FOUR_GRADES.steps, *(grade for pair in tally for grade in pair)}
    grades = [grade.value for grade in (*BY_SEVERITY[1:], Grade.UNGRADABLE) if grade in used]
    return pd.DataFrame([[tally[row, column] for column in grades] for row in grades], grades, grades)


def _model_pair(comparison: Comparison, reader: int) -> Pair:
    dice, flatters = comparison.dice(reader, -1), comparison.flatters_model[:, reader]
    estimates = {
        "dice": mean(np.where(flatters, np.nan, dice), comparison.cases),
        "flattered_dice": mean(np.where(flatters, dice, np.nan), comparison.cases),
    }
    images = int((comparison.masks[:, [reader, -1]] != NO_MASK).all(axis=1).sum())
    return Pair(comparison.readers[reader], f"Model {comparison.model}", {"images": images}, estimates)


def _panel(comparison: Comparison) -> list[int]:
    """Fleiss' kappa needs the same readers throughout. This takes the three or more with the most grades in common."""
    graded = comparison.grades != ""
    groups = [np.flatnonzero(row).tolist() for row in np.unique(graded, axis=0) if row.sum() >= 3]
    return max(groups, key=lambda group: (len(group) * graded[:, group].all(axis=1).sum(), len(group)), default=[])


def _fleiss(comparison: Comparison, panel: list[int], scale: GradeScale) -> Estimate:
    steps = scale.of(comparison)[:, panel]
    counted = (steps != LEFT_OUT).all(axis=1)
    return fleiss_kappa(steps[counted], scale.size, comparison.cases[counted]) if panel else Estimate()


def _model_among_readers(comparison: Comparison) -> ModelAmongReaders:
    among = _mean_of_each_image([comparison.dice(*pair) for pair in comparison.pairs])
    with_model = _mean_of_each_image([comparison.dice(reader, -1) for reader in range(len(comparison.readers))])
    difference = np.where(comparison.flatters_model.any(axis=1), np.nan, with_model - among)
    same_images = (np.where(np.isnan(difference), np.nan, each) for each in (among, with_model, difference))
    return ModelAmongReaders(*(mean(each, comparison.cases) for each in same_images))


def _mean_of_each_image(columns: list[Floats]) -> Floats:
    return np.asarray(pd.DataFrame(dict(enumerate(columns))).mean(axis="columns"), float)
