from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from epith_core.masks.mask import IGNORED
from epith_core.masks.raster import Raster
from epith_core.masks.settings import OutlineSettings
from epith_core.scale import Scale
from epith_core.store.images import ImageFilter
from epith_core.workspace.images.library import add_image, describe_image, examine
from epith_core.workspace.images.scales import set_scale
from epith_core.workspace.models import current_model, find_model
from epith_core.workspace.predictions.cached import find_prediction, origin_of, predicted_mask
from epith_core.workspace.predictions.outlining import count_lacking, predict_image
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.report import FROM_PREDICTION, INDEPENDENT, evidence, metrics_table, summarise
from tests.samples import add_picture, tissue, write_png


def predict(workspace, image):
    model = current_model(workspace)
    predict_image(workspace, model, image.id)
    return find_prediction(workspace, image.id, model.content_hash)


def test_there_is_a_row_for_each_image_and_model_and_one_for_an_unpredicted_image(workspace):
    assert metrics_table(workspace).empty
    twice, _ = add_picture(workspace, "twice.png", case="007"), add_picture(workspace, "never.png", seed=1)
    predict(workspace, twice)
    predict_image(workspace, find_model(workspace, "epithnet-64"), twice.id)
    table = metrics_table(workspace)
    assert table[["image", "case", "model"]].fillna("").to_numpy().tolist() == [
        ["twice.png", "007", "compact"],
        ["twice.png", "007", "epithnet-64"],
        ["never.png", "", ""],
    ]
    assert table.dice.isna().all()
    assert metrics_table(workspace, ImageFilter(search="never")).image.tolist() == ["never.png"]


def test_metrics_follow_the_latest_truth_at_the_saved_settings(workspace):
    image = add_picture(workspace, with_truth=True, mpp=0.5)
    prediction = predict(workspace, image)
    predicted_mask(workspace, prediction, OutlineSettings(threshold=0.99))
    marked, band = predicted_mask(workspace, prediction).read() > 0, tissue()[1]
    row = metrics_table(workspace).iloc[0]
    assert row.pixel_accuracy == pytest.approx((marked == band).mean())
    assert (row.truth_version, row.truth_area_um2, row.trained_on_case) == (1, band.sum() / 4, False)

    describe_image(workspace, image.id, author="importer", truth=Raster.from_array(~band))
    row = metrics_table(workspace).iloc[0]
    assert (row.truth_version, row.pixel_accuracy) == (2, pytest.approx((marked != band).mean()))


def test_both_areas_are_of_the_known_part_and_the_whole_prediction_has_its_own(workspace):
    image, truth = add_picture(workspace), tissue()[1].astype(np.uint8)
    marked = predicted_mask(workspace, predict(workspace, image)).read() > 0
    truth[:, 160:] |= IGNORED
    describe_image(workspace, image.id, author="importer", truth=Raster.from_array(truth))
    row = metrics_table(workspace).iloc[0]
    assert 0 < row.predicted_area_px == marked[:, :160].sum() < row.whole_predicted_area_px == marked.sum()


def test_an_uncalibrated_image_has_no_figures_in_microns(workspace):
    predict(workspace, add_picture(workspace, with_truth=True))
    row = metrics_table(workspace).iloc[0]
    assert row.filter(regex="_um").isna().all()
    assert row.truth_area_px == tissue()[1].sum()


def test_truth_that_began_as_the_prediction_is_summarised_apart(workspace):
    predict(workspace, add_picture(workspace, with_truth=True))
    copied = add_picture(workspace, seed=1)
    prediction, desk = predict(workspace, copied), Desk(workspace, copied.id, "reviewer-a")
    desk.start_from(predicted_mask(workspace, prediction), origin_of(prediction))
    desk.approve()
    table = metrics_table(workspace)
    assert evidence(table).tolist() == [INDEPENDENT, FROM_PREDICTION]
    means = summarise(table.assign(evidence=evidence(table)), ["evidence"]).query("statistic == 'mean'")
    assert means.set_index("evidence").pixel_accuracy.to_dict() == {
        INDEPENDENT: table.pixel_accuracy[0],
        FROM_PREDICTION: 1.0,
    }


def test_a_summary_leaves_undefined_scores_out_and_counts_the_missed():
    scores = dict.fromkeys(
        ["jaccard", "dice", "pixel_accuracy", "mean_iou", "fw_iou", "precision", "recall"], (0, 0.5, 0.7, np.nan)
    )
    table = pd.DataFrame({"image": list("abcd"), "model": "m", "missed": [True, False, False, False], **scores})
    summary = summarise(table, ["model"]).set_index("statistic")
    assert summary.dice.to_dict() == pytest.approx({"median": 0.5, "mean": 0.4, "std": 0.13**0.5})
    assert summary.loc["mean", ["images", "with_dice", "missed"]].tolist() == [4, 3, 1]


def test_a_prediction_is_cached_for_its_scale(workspace):
    image, model = add_picture(workspace, mpp=1.0), current_model(workspace)
    first = predict(workspace, image)
    assert predict(workspace, image).id == first.id
    set_scale(workspace, [image.id], Scale(0.5))
    assert count_lacking(workspace, model) == 1
    assert metrics_table(workspace).model.isna().all()
    set_scale(workspace, [image.id], Scale(1.0))
    assert find_prediction(workspace, image.id, model.content_hash).id == first.id


def test_a_truth_that_began_from_an_earlier_release_of_a_model_is_not_independent_of_it(workspace):
    image = add_picture(workspace)
    prediction, desk = predict(workspace, image), Desk(workspace, image.id, "reviewer-a")
    predict_image(workspace, find_model(workspace, "epithnet-64"), image.id)
    desk.start_from(predicted_mask(workspace, prediction), replace(origin_of(prediction), model_hash="0" * 64))
    desk.approve()
    assert evidence(metrics_table(workspace)).tolist() == [FROM_PREDICTION, INDEPENDENT]


def test_only_an_empty_prediction_on_epithelium_counts_as_missed(workspace, tmp_path):
    for seed, truth in enumerate((np.ones((60, 80), bool), np.zeros((60, 80), bool))):
        glass = write_png(tmp_path / f"{seed}.png", np.full((60, 80, 3), 250 + seed, np.uint8))
        predict(
            workspace,
            add_image(workspace, examine(workspace, glass), author="a", batch="", truth=Raster.from_array(truth)),
        )
    predict(workspace, add_picture(workspace, with_truth=True))
    assert metrics_table(workspace).missed.tolist() == [True, False, False]
