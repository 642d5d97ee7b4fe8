"""Means over cases. Images of one case resemble each other, so the case is the unit of evidence."""

from typing import NamedTuple

import numpy as np
import pandas as pd

MIN_CASES = 3


class CaseMean(NamedTuple):
    mean: float
    """Of the cases' own means."""
    interval: tuple[float, float] | None
    """Student's, of 95%. None with too few cases to judge."""
    cases: int
    images: int

    @property
    def finding(self) -> str:
        """For a difference between two models, in words that go between their names."""
        low, high = self.interval or (0, 0)
        return "is better than" if low > 0 else "is worse than" if high < 0 else "is not clearly different from"


def case_numbers(table: pd.DataFrame) -> np.ndarray:
    """A number for each row's case, from 0 in their order. An image with no case is a case of its own."""
    keys = ("case:" + table.case.astype("str")).fillna("image:" + table.image_id.astype(str))
    return np.asarray(pd.factorize(keys)[0])


def mean_over_cases(table: pd.DataFrame, column: str) -> CaseMean:
    """`table` has `case` and `image_id` too. Rows in which the value is undefined do not count."""
    from scipy.special import stdtrit

    table = table[table[column].notna()]
    cases = table[column].groupby(case_numbers(table)).mean()
    mean, interval = float(cases.mean()), None
    if len(cases) >= MIN_CASES:
        reach = float(stdtrit(len(cases) - 1, 0.975) * cases.sem())
        interval = mean - reach, mean + reach
    return CaseMean(mean, interval, len(cases), len(table))
