import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from epith_core.grading.classifier import FEATURE_COUNT, Example, fit
from epith_core.grading.grades import Grade
from epith_core.grading.validation import FOUR_TIERS, THREE_TIERS, Validation, cross_validate, on_one_scale
from epith_core.grading.verdict import verdict

NORMAL, CIN1, CIN2, CIN3 = FOUR_TIERS


def example(case, grade, centre, seed=0):
    features = centre + np.random.default_rng(seed).normal(0, 0.1, (4, FEATURE_COUNT))
    return Example(str(case), grade, features, np.ones(4))


def telling(grades):
    return [example(n, grade, np.eye(FEATURE_COUNT)[list(Grade).index(grade)] * 3, n) for n, grade in enumerate(grades)]


def test_the_figures_agree_with_scikit_learn_and_with_counting():
    given, suggested = np.random.default_rng(0).integers(0, 4, (2, 60))
    suggested[:25] = given[:25]
    validation = Validation(FOUR_TIERS, confusion_matrix(given, suggested), (15,) * 4, 0, 0)
    assert validation.weighted_kappa == pytest.approx(cohen_kappa_score(given, suggested, weights="quadratic"))
    assert validation.exact_accuracy == np.mean(given == suggested)
    assert validation.within_one_accuracy == np.mean(abs(given - suggested) <= 1)
    assert validation.two_tier_accuracy == np.mean(given.clip(0, 2) == suggested.clip(0, 2))


def test_recognising_a_case_by_its_other_pictures_earns_nothing():
    looks = np.random.default_rng(0).normal(0, 1, (16, FEATURE_COUNT))
    pictures = [(case, FOUR_TIERS[case % 4], looks[case], 3 * case + n) for case in range(16) for n in range(3)]
    assert not cross_validate([example(*each) for each in pictures], FOUR_TIERS).clearly_beats_guessing
    as_if_unrelated = [example(seed, grade, look, seed) for _, grade, look, seed in pictures]
    assert cross_validate(as_if_unrelated, FOUR_TIERS).clearly_beats_guessing


def test_a_perfect_score_on_a_few_cases_is_not_enough_and_says_what_is_wanted():
    validation = cross_validate(telling([NORMAL] * 11 + [CIN3] * 4), FOUR_TIERS)
    assert validation.exact_accuracy == 1
    assert not validation.clearly_beats_guessing
    assert verdict(validation).endswith("10 CIN1, 10 CIN2, 6 CIN3.")


@pytest.mark.parametrize("grades", [[], [CIN1], [CIN1] * 12])
def test_one_grade_or_one_case_never_gives_suggestions(grades):
    assert verdict(cross_validate(telling(grades), FOUR_TIERS)).startswith("Suggestions are off")


def test_with_enough_cases_it_asks_for_the_grades_that_are_missed():
    confusion = np.array([[12, 0, 0, 0], [9, 3, 0, 0], [0, 9, 3, 0], [0, 1, 1, 10]])
    assert Validation(FOUR_TIERS, confusion, (12,) * 4, 5, 2).cases_wanted == {CIN1: 6, CIN2: 6}


def test_a_bare_hsil_is_never_turned_into_cin2_or_cin3():
    scale, kept = on_one_scale(telling([CIN2, CIN3, Grade.HSIL, Grade.UNGRADABLE]))
    assert (scale, [each.grade for each in kept]) == (FOUR_TIERS, [CIN2, CIN3])
    scale, kept = on_one_scale(telling([CIN1, CIN3, Grade.HSIL, Grade.HSIL]))
    assert (scale, [each.grade for each in kept]) == (THREE_TIERS, [CIN1, Grade.HSIL, Grade.HSIL, Grade.HSIL])


def test_two_grades_are_learned_though_a_measure_is_missing():
    examples = telling([NORMAL, CIN3] * 3)
    examples[0].features[:, 5] = np.nan
    grader = fit(examples, FOUR_TIERS)
    assert [grader.votes(each.features) for each in examples[:2]] == [[NORMAL] * 4, [CIN3] * 4]


def test_votes_count_by_length_and_a_tie_goes_to_the_worse_grade():
    grader = fit(telling(FOUR_TIERS), FOUR_TIERS)
    assert grader.elected([CIN3, CIN3, NORMAL], np.array([10.0, 10, 100])) == NORMAL
    assert grader.elected([CIN1, CIN2, CIN2, CIN1], np.full(4, 0.1)) == CIN2
