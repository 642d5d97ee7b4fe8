import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from epith_core.workspace.agreement import statistics
from epith_core.workspace.agreement.statistics import Estimate, cohen_kappa, fleiss_kappa, mean

# Ten subjects and fourteen raters: the worked example in Wikipedia's "Fleiss' kappa", where it is 0.210.
VOTES = [
    [0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1],
    [7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7],
]  # fmt: skip
# Two radiologists on 85 xeromammograms: Altman, Practical Statistics for Medical Research, table 14.2.
MAMMOGRAMS = [[21, 12, 0, 0], [4, 17, 1, 0], [3, 9, 15, 2], [0, 0, 0, 1]]


def ratings_of(table):
    return np.array([cell for cell, count in np.ndenumerate(table) for _ in range(count)])


def test_the_kappas_are_the_textbooks():
    ratings, cases = ratings_of(MAMMOGRAMS), np.arange(85)
    assert cohen_kappa(ratings, 4, cases).value == pytest.approx(0.473, abs=5e-4)
    assert cohen_kappa(ratings, 4, cases, quadratic=True).value == pytest.approx(0.671, abs=5e-4)
    panel = np.array([np.repeat(range(5), votes) for votes in VOTES])
    assert fleiss_kappa(panel, 5, np.arange(10)).value == pytest.approx(0.210, abs=5e-4)


def test_a_grade_that_nobody_gave_still_counts_as_a_step():
    ratings = np.array([(0, 0), (0, 1), (1, 3), (3, 3), (3, 1)])
    expected = cohen_kappa_score(*ratings.T, labels=range(4), weights="quadratic")
    assert expected != pytest.approx(cohen_kappa_score(*ratings.T, weights="quadratic"))
    assert cohen_kappa(ratings, 4, np.arange(5), quadratic=True).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("raters", "statistic"),
    [(2, cohen_kappa), (2, lambda *given: cohen_kappa(*given, quadratic=True)), (3, fleiss_kappa)],
)
def test_an_interval_is_that_of_the_statistic_itself_on_resampled_cases(monkeypatch, raters, statistic):
    random = np.random.default_rng(1)
    ratings = np.clip(random.integers(4, size=(60, 1)) + random.integers(-1, 2, size=(60, raters)), 0, 3)
    cases, times_drawn = np.sort(np.arange(60) % 17), statistics._times_drawn(17)[:50]
    resamples = [np.repeat(ratings, times[cases], axis=0) for times in times_drawn]
    one_by_one = [statistic(each, 4, np.zeros(len(each), int)).value for each in resamples]
    monkeypatch.setattr(statistics, "_times_drawn", lambda _: times_drawn)
    estimate = statistic(ratings, 4, cases)
    assert [estimate.low, estimate.high] == pytest.approx(np.percentile(one_by_one, [2.5, 97.5]))


def test_more_images_of_the_same_cases_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=200)
    once, repeated = mean(values, np.arange(200)), mean(np.repeat(values, 5), np.repeat(np.arange(200), 5))
    assert (once.low, once.high) == pytest.approx((repeated.low, repeated.high))
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 200**0.5, rel=0.1)


def test_what_is_undefined_is_empty():
    same = np.ones((5, 3), int)
    assert cohen_kappa(same[:, :2], 4, np.arange(5)) == fleiss_kappa(same, 4, np.arange(5)) == Estimate(images=5)
    assert mean(np.array([np.nan]), np.arange(1)) == Estimate()
    assert mean(np.array([0.5, 0.7, np.nan]), np.array([4, 4, 5])) == Estimate(0.6, images=2)
