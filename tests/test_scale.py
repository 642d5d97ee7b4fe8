import pytest

from epith_core.scale import Scale, ScaleOrigin, describe_scale, scale_doubt

FILES_OWN = Scale(0.5, 20, ScaleOrigin.METADATA)


def estimated(microns, **stated):
    return Scale(**stated, estimated_microns_per_pixel=microns)


@pytest.mark.parametrize(
    ("scale", "working", "origin", "calibrated", "words"),
    [
        (Scale(), 1, "assumed", False, "×10 assumed"),
        (estimated(0.28), 0.28, "estimated", False, "about ×40, estimated"),
        (estimated(0.28, magnification=20), 0.5, "typed", False, "×20"),
        (estimated(0.28).overridden_by(Scale(0.25)), 0.25, "typed", True, "0.25 µm/px"),
        (FILES_OWN.overridden_by(Scale()), 0.5, "metadata", True, "0.5 µm/px"),
        (FILES_OWN.overridden_by(Scale(magnification=40)), 0.5, "metadata", True, "0.5 µm/px"),
        (FILES_OWN.overridden_by(Scale(2)), 2, "typed", True, "2 µm/px"),
    ],
)
def test_a_scale_says_where_it_came_from_and_an_estimate_never_calibrates(scale, working, origin, calibrated, words):
    found = scale.working_microns_per_pixel, scale.origin, scale.is_calibrated, describe_scale(scale)
    assert found == (working, origin, calibrated, words)


@pytest.mark.parametrize(
    ("stated", "estimate", "is_doubted"),
    [(1, 0.6, False), (1, 0.5, True), (1, 2.4, True), (0.08, 0.21, False), (12, 4.5, False), (0.08, 1, True)],
)
def test_a_stated_scale_is_doubted_from_twice_the_estimate_within_the_estimators_range(stated, estimate, is_doubted):
    assert (scale_doubt(estimated(estimate, microns_per_pixel=stated)) is not None) == is_doubted
