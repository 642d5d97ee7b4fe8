"""Means and kappas, each with a 95% interval from a seeded bootstrap over cases.

The kappas are statsmodels'. It takes one table at a time, which would be seconds for the bootstrap, so the resampled
tables go through the same formulas all at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

RESAMPLES, SEED = 1000, 0
METHOD = (
    f"In brackets is the 95% interval, from {RESAMPLES:,} resamples of the cases, and n is the number of images. Dice "
    "is averaged over the images. It leaves out areas that either reader ignored or did not review, and images on "
    "which neither marked any epithelium."
)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Estimate:
    """What is undefined is None: a kappa when all give one grade, or the interval of a single case."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    images: int = 0


def in_words(estimate: Estimate, sign: str = "") -> str:
    if estimate.value is None:
        return f"undefined, n = {estimate.images:,}" if estimate.images else ""
    interval = "" if estimate.low is None else f" ({estimate.low:{sign}.2f} to {estimate.high:{sign}.2f})"
    return f"{estimate.value:{sign}.2f}{interval}, n = {estimate.images:,}"


def mean(values: Floats, cases: Integers) -> Estimate:
    """Over the values that are not NaN. `cases` numbers the case of each."""
    defined = ~np.isnan(values)
    values, cases = values[defined], cases[defined]
    terms = np.column_stack([values, np.ones_like(values)])
    return _estimate(values.mean, terms, cases, lambda sums: sums[:, 0] / sums[:, 1])


def cohen_kappa(ratings: Integers, categories: int, cases: Integers, *, quadratic: bool = False) -> Estimate:
    """`ratings` has a row an image and two columns, of categories from 0 in their order."""
    from statsmodels.stats.inter_rater import cohens_kappa

    cells = np.eye(categories**2)[ratings[:, 0] * categories + ratings[:, 1]]
    steps = np.subtract.outer(np.arange(categories), np.arange(categories))
    weights = steps**2 if quadratic else steps != 0

    def of_all() -> float:
        table = cells.sum(axis=0).reshape(categories, categories)
        return float(cohens_kappa(table, wt="quadratic" if quadratic else None, return_results=False))

    def of_resamples(sums: Floats) -> Floats:
        tables = sums.reshape(-1, categories, categories)
        by_chance = np.einsum("bi,bj,ij->b", tables.sum(axis=2), tables.sum(axis=1), weights) / sums.sum(axis=1)
        return np.asarray(1 - (tables * weights).sum(axis=(1, 2)) / by_chance)

    return _estimate(of_all, cells, cases, of_resamples)


def fleiss_kappa(ratings: Integers, categories: int, cases: Integers) -> Estimate:
    """`ratings` has a row an image and a column a rater."""
    from statsmodels.stats import inter_rater

    votes, raters = np.eye(categories)[ratings].sum(axis=1), ratings.shape[1]
    agreeing_pairs = (votes * (votes - 1)).sum(axis=1) / (raters * (raters - 1))

    def of_resamples(sums: Floats) -> Floats:
        total = sums[:, 1:].sum(axis=1)
        by_chance = ((sums[:, 1:] / total[:, None]) ** 2).sum(axis=1)
        return np.asarray((sums[:, 0] * raters / total - by_chance) / np.where(by_chance < 1, 1 - by_chance, np.nan))

    terms = np.column_stack([agreeing_pairs, votes])
    return _estimate(lambda: inter_rater.fleiss_kappa(votes), terms, cases, of_resamples)


def _estimate(
    of_all: Callable[[], float], terms: Floats, cases: Integers, of_resamples: Callable[[Floats], Floats]
) -> Estimate:
    """The statistic must follow from the sum of the images' rows in `terms`."""
    with np.errstate(invalid="ignore", divide="ignore"):
        value = float(of_all()) if len(terms) else np.nan
        if not np.isfinite(value):
            return Estimate(images=len(terms))
        distinct, place = np.unique(cases, return_inverse=True)
        if len(distinct) < 2:
            return Estimate(value, images=len(terms))
        by_case = np.column_stack([np.bincount(place, column) for column in terms.T])
        resampled = of_resamples(_times_drawn(len(distinct)).astype(np.float64) @ by_case)
    low, high = np.percentile(resampled[np.isfinite(resampled)], [2.5, 97.5])
    return Estimate(value, float(low), float(high), len(terms))


@lru_cache(maxsize=32)
def _times_drawn(cases: int) -> NDArray[np.uint8]:
    """A row a resample, and a column a case."""
    random = np.random.default_rng(SEED)
    draws = (random.integers(cases, size=cases) for _ in range(RESAMPLES))
    return np.array([np.bincount(draw, minlength=cases).astype(np.uint8) for draw in draws])
