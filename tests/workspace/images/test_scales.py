"""Estimating, doubting and correcting scales, on real tissue."""

import csv
import io
import zipfile
from contextlib import closing

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from sqlalchemy import select, update

from epith_core.cli.grading import measure
from epith_core.masks.raster import Raster
from epith_core.scale import Scale, describe_scale
from epith_core.store.tables import Image, LoggedScore
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import add_image, examine, get_image, list_images
from epith_core.workspace.images.scales import (
    confirm_scale,
    correct_scale,
    doubtful_image_ids,
    queue_scale_checks,
    set_scale,
)
from epith_core.workspace.importing import planning
from epith_core.workspace.importing.planning import Planner
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.jobs.lanes import has_work, run_next
from epith_core.workspace.models import current_model, find_model
from epith_core.workspace.predictions.cached import find_prediction
from epith_core.workspace.predictions.outlining import count_lacking, predict_image
from epith_core.workspace.readings.truth import truth_mask
from epith_core.workspace.report import metrics_table
from tests.samples import X40, tissue_at_x40, write_png
from tests.store.record_release import RELEASED

ABOUT_X40 = pytest.approx(X40, rel=0.5)


@pytest.fixture(scope="module")
def x40(data, tmp_path_factory):
    """A folder with `a.png`, which states no scale, and its mask."""
    folder = tmp_path_factory.mktemp("x40")
    for name, pixels in zip(("a.png", "a_mask.png"), tissue_at_x40(data), strict=True):
        write_png(folder / name, pixels)
    return folder


def add(workspace, path, truth=None, **options):
    return add_image(workspace, examine(workspace, path, **options), author="a", batch="", truth=truth)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


def outline(path):
    return cv2.imread(path, cv2.IMREAD_GRAYSCALE) > 0


def test_segmenting_without_a_scale_gives_about_the_outline_that_the_scale_gives(x40, epith, tmp_path):
    assert "estimated" in epith("segment", x40 / "a.png", "--out", tmp_path / "without")
    printed = epith("segment", x40 / "a.png", "--out", tmp_path / "with", "--mpp", X40)
    assert "estimated" not in printed
    assert "Warning" not in printed
    without, with_scale = (outline(tmp_path / name / "a_mask.png") for name in ("without", "with"))
    assert (without & with_scale).sum() / (without | with_scale).sum() > 0.8  # Taken as ×10, it is about 0.1.


def test_every_command_warns_of_a_wrong_scale_and_still_goes_by_it(x40, epith, stored, tmp_path):
    warning = "Warning: a.png: The scale given is 2 µm/px, but the tissue looks like about ×"
    assert epith("segment", x40 / "a.png", x40 / "a.png", "--out", tmp_path, "--mpp", 2).count(warning) == 2
    assert warning in epith("measure", x40 / "a.png", "--mask", x40 / "a_mask.png", "--mpp", 2)
    assert warning in epith("import", x40, "--mpp", 2)
    assert stored()[0].working_microns_per_pixel == 2


def test_an_estimate_guides_and_never_calibrates_in_any_csv(x40, epith, tmp_path):
    assert "estimated: 1." in epith("import", x40)
    epith("predict")
    epith("export", "metrics", tmp_path / "metrics.csv")
    epith("export", "measurements", tmp_path / "measurements.csv")
    epith("export", "masks", tmp_path, "--format", "nnunet")
    tables = [rows_of((tmp_path / f"{name}.csv").read_text()) for name in ("metrics", "measurements", "grades")]
    tables.append(rows_of(CliRunner().invoke(measure, [str(x40 / "a.png"), "--mask", str(x40 / "a_mask.png")]).stdout))
    for row, *_ in tables:
        assert (row["scale_origin"], float(row["working_microns_per_pixel"])) == ("estimated", ABOUT_X40)
        assert not any(cell for name, cell in row.items() if name.endswith(("_um", "_um2", "_mm2")))
    assert tables[0][0]["microns_per_pixel"] == ""
    assert float(tables[0][0]["jaccard"]) > 0.6


@pytest.mark.parametrize(
    "command", [["predict"], ["export", "measurements", "m.csv"], ["export", "masks", "set", "--format", "nnunet"]]
)
def test_an_estimate_that_was_put_off_is_made_before_anything_goes_by_it(
    x40, workspace, epith, tmp_path, monkeypatch, command
):
    image = add(workspace, x40 / "a.png", Raster.from_array(outline(x40 / "a_mask.png")), estimate=False)
    monkeypatch.chdir(tmp_path)
    epith(*command)
    assert get_image(workspace, image.id).working_microns_per_pixel == ABOUT_X40


def test_a_large_import_estimates_a_sample_and_a_job_does_the_rest(
    x40, workspace, epith, stored, monkeypatch, tmp_path
):
    monkeypatch.setattr(planning, "ESTIMATED_AT_ONCE", 2)
    for number in range(4):
        write_png(tmp_path / "in" / f"{number}.png", cv2.imread(x40 / "a.png", cv2.IMREAD_COLOR_RGB)[number:])
    epith("import", tmp_path / "in")
    assert [image.scale_origin for image in stored()] == ["estimated", "assumed"] * 2
    queue_scale_checks(workspace)
    run_next(workspace, "scales")
    assert [image.working_microns_per_pixel for image in stored()] == [ABOUT_X40] * 4
    queue_scale_checks(workspace)
    assert not has_work(workspace, "scales")


def test_glass_gets_no_estimate_and_is_predicted_once(workspace, tmp_path):
    image = add(workspace, write_png(tmp_path / "a.png", np.full((300, 300, 3), 243, np.uint8)), estimate=False)
    predict_image(workspace, current_model(workspace), image.id)
    assert metrics_table(workspace).scale_origin.tolist() == ["assumed"]
    assert count_lacking(workspace, current_model(workspace)) == 0


def test_a_picture_stored_at_an_assumed_scale_keeps_its_truth_and_scores(x40, workspace):
    truth = outline(x40 / "a_mask.png")
    image = add(workspace, x40 / "a.png", Raster.from_array(truth), estimate=False)
    model, other = current_model(workspace), find_model(workspace, "epithnet-64")
    for checked in (True, False):  # As a release without estimates left it.
        with workspace.database.write() as session:
            session.execute(update(Image).values(scale_checked=checked))
        for each in (model, other) * checked:
            predict_image(workspace, each, image.id)
    before = metrics_table(workspace)

    queue_scale_checks(workspace)
    run_next(workspace, "scales")
    assert get_image(workspace, image.id).working_microns_per_pixel == ABOUT_X40
    assert metrics_table(workspace).equals(before)
    assert count_lacking(workspace, model) == 1

    predict_image(workspace, model, image.id)
    after = metrics_table(workspace).set_index("model")
    assert after.scale_origin.to_dict() == {model.name: "estimated", other.name: "assumed"}
    assert after.working_microns_per_pixel.to_dict() == {model.name: ABOUT_X40, other.name: 1}
    assert np.array_equal(truth_mask(workspace, get_image(workspace, image.id)).read() > 0, truth)
    with workspace.database.read() as session:
        assert len(session.scalars(select(LoggedScore)).all()) == 3

    set_scale(workspace, [image.id], Scale(1.0))
    predict_image(workspace, model, image.id)
    assert find_prediction(workspace, image.id, model.content_hash).microns_per_pixel == 1
    correct_scale(workspace, [image.id], Scale())
    assert metrics_table(workspace).set_index("model").scale_origin.to_dict() == after.scale_origin.to_dict()


def test_a_scale_of_the_first_schema_that_its_file_does_not_state_turns_out_typed(tmp_path):
    with zipfile.ZipFile(RELEASED / "0001.zip") as archive:
        archive.extractall(tmp_path)
    with closing(Workspace.open(tmp_path)) as workspace:
        queue_scale_checks(workspace)
        run_next(workspace, "scales")
        assert list_images(workspace)[0].image.scale_origin == "typed"
        assert metrics_table(workspace).dice.notna().sum() == 1


def test_a_files_wrong_scale_can_be_replaced_brought_back_and_confirmed(x40, workspace, tmp_path):
    pixels = cv2.imread(x40 / "a.png", cv2.IMREAD_COLOR_RGB)
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, resolution=(0.5, 0.5), metadata={"unit": "um"})
    ids = [add(workspace, tmp_path / "a.tif").id]

    def state():
        image = get_image(workspace, ids[0])
        assert doubtful_image_ids(workspace) == ids * image.scale.is_doubtful
        return image.microns_per_pixel, image.scale_origin, image.scale.is_doubtful

    assert state() == (2, "metadata", True)
    correct_scale(workspace, ids, Scale(magnification=40))
    assert state() == (None, "typed", False)
    correct_scale(workspace, ids, Scale())
    assert state() == (2, "metadata", True)
    confirm_scale(workspace, ids)
    assert state() == (2, "metadata", False)


@pytest.mark.parametrize(("tagged", "kept"), [(6.45, None), (X40, X40)])
def test_the_tissue_vetoes_a_tag_that_is_a_sensors_pitch(x40, epith, stored, tmp_path, tagged, kept):
    pixels = cv2.imread(x40 / "a.png", cv2.IMREAD_COLOR_RGB)
    tifffile.imwrite(tmp_path / "a.tif", pixels, resolution=(1e4 / tagged,) * 2, resolutionunit="centimeter")
    assert ("is not used" in epith("import", tmp_path / "a.tif")) == (kept is None)
    assert (stored()[0].microns_per_pixel, stored()[0].working_microns_per_pixel) == (kept, ABOUT_X40)


def test_a_slide_without_a_scale_gets_the_mask_grid_of_its_estimate_as_the_preview_said(
    x40, workspace, epith, stored, tmp_path
):
    tile = imagecodecs.jpeg8_encode(cv2.imread(x40 / "a.png", cv2.IMREAD_COLOR_RGB)[:2048, :2048].copy())
    layout = {"shape": (10240, 10240, 3), "dtype": "uint8", "tile": (2048, 2048), "compression": "jpeg"}
    tifffile.imwrite(tmp_path / "slide.tif", iter([tile] * 25), **layout)
    preview = Planner(workspace).plan(ImportRequest((tmp_path / "slide.tif",)), tmp_path).questions
    epith("import", tmp_path / "slide.tif", "--in-place")
    (slide,) = stored()
    assert preview.slides_without_scale == [f"slide.tif ({describe_scale(slide.scale)})"]
    assert (slide.working_microns_per_pixel, slide.microns_per_pixel) == (ABOUT_X40, None)
    assert slide.mask_downsample == round(1 / slide.working_microns_per_pixel)
