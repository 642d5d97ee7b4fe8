import numpy as np
import pytest
from scipy import ndimage
from sklearn import metrics as reference

from epith_core.errors import InputError
from epith_core.geometry import Box, Size
from epith_core.masks.mask import IGNORED, UNREVIEWED
from epith_core.masks.metrics import METRIC_NAMES, Confusion, boundary_distances, confusion, score_arrays
from epith_core.masks.raster import Raster

SIZE = Size(600, 600)


def rectangle(*box):
    raster = Raster(SIZE)
    raster.write(Box(*box), np.ones(Box(*box).shape, np.uint8))
    return raster


def test_scores_match_values_worked_by_hand():
    assert Confusion(tp=6, fp=2, fn=4, tn=8).scores() == pytest.approx(
        {
            "jaccard": 1 / 2,
            "dice": 2 / 3,
            "pixel_accuracy": 7 / 10,
            "mean_iou": 15 / 28,
            "fw_iou": 15 / 28,
            "precision": 3 / 4,
            "recall": 3 / 5,
        }
    )


def test_scores_match_scikit_learn_on_the_known_pixels(blotches):
    predicted, true, ignored = (blotches(seed, (530, 530)) for seed in (1, 2, 3))
    counts = confusion(Raster.from_array(predicted), Raster.from_array(true | ignored * np.uint8(IGNORED)))
    pair = true[~ignored], predicted[~ignored]
    assert list(counts.scores()) == list(METRIC_NAMES)
    assert list(counts.scores().values()) == pytest.approx(
        [
            reference.jaccard_score(*pair),
            reference.f1_score(*pair),
            reference.accuracy_score(*pair),
            reference.jaccard_score(*pair, average="macro"),
            reference.jaccard_score(*pair, average="weighted"),
            reference.precision_score(*pair),
            reference.recall_score(*pair),
        ]
    )


def test_only_a_slides_reviewed_region_counts():
    truth = Raster(SIZE, UNREVIEWED)
    truth.write(Box(0, 0, 10, 10), np.eye(10, dtype=np.uint8))
    assert confusion(rectangle(5, 0, 600, 600), truth) == (5, 45, 5, 45)


def test_columns_of_counts_are_scored_at_once():
    assert np.array_equal(score_arrays([1, 0], [1, 0], [0, 0], [2, 4])["jaccard"], [0.5, np.nan], equal_nan=True)


def test_a_blob_on_empty_truth_scores_zero():
    counts = confusion(rectangle(0, 0, 9, 9), Raster(SIZE))
    assert (counts.scores()["dice"], counts.scores()["recall"]) == (0, None)


def test_overlap_is_undefined_when_both_masks_are_empty():
    scores = confusion(Raster(SIZE), Raster(SIZE)).scores()
    assert {name for name, score in scores.items() if score is not None} == {"pixel_accuracy", "fw_iou"}


def test_an_empty_prediction_scores_zero_and_has_no_distance():
    counts = confusion(Raster(SIZE), rectangle(5, 5, 9, 9))
    assert (counts.scores()["dice"], counts.scores()["precision"]) == (0, None)
    assert boundary_distances(Raster(SIZE), rectangle(5, 5, 9, 9)) is None


def test_masks_of_two_sizes_are_refused_with_both():
    with pytest.raises(InputError, match=r"3 × 4.*600 × 600"):
        confusion(Raster(Size(3, 4)), Raster(SIZE))


def test_neither_the_images_edge_nor_an_unknown_area_is_a_boundary():
    truth = rectangle(0, 0, 600, 510)
    truth.write(Box(100, 100, 200, 600), np.full((500, 100), IGNORED, np.uint8))
    assert boundary_distances(rectangle(0, 0, 600, 517), truth) == (7, 7)


def test_boundary_distances_match_a_distance_transform(blotches):
    masks = blotches(4, (600, 540)), blotches(5, (600, 540))
    first, second = (mask & ~ndimage.binary_erosion(mask, border_value=1) for mask in masks)
    there, back = ndimage.distance_transform_edt(~second)[first], ndimage.distance_transform_edt(~first)[second]
    expected = np.append(there, back).mean(), max(np.percentile(there, 95), np.percentile(back, 95))
    assert boundary_distances(*map(Raster.from_array, masks)) == pytest.approx(expected)
