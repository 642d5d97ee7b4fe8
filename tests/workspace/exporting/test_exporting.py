import csv
import json
import zipfile

import numpy as np
import pytest
from PIL import Image

from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.masks.files.names import unique_stems
from epith_core.masks.files.overlay import PREDICTION_COLOUR, TRUTH_COLOUR, draw_overlay, scale_bar
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNREVIEWED
from epith_core.masks.raster import Raster
from epith_core.store.images import ImageFilter
from epith_core.workspace import jobs
from epith_core.workspace.exporting.downloads import download_of, remove_dismissed
from epith_core.workspace.exporting.job import queue_export
from epith_core.workspace.exporting.manifest import MANIFEST_NAME
from epith_core.workspace.exporting.request import ExportRequest, Format, Source
from epith_core.workspace.images.library import delete_image, describe_image
from epith_core.workspace.jobs.lanes import run_next
from tests.samples import add_picture, tissue, write_png


def pixels_of(path):
    return np.asarray(Image.open(path))


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def reviewed_slide(slide, epith, stored, workspace):
    """Two reviewed regions, an ignored area, and epithelium that runs on into what nobody has reviewed."""
    epith("import", slide, "--in-place")
    pixels = np.full(stored()[0].mask_size.box.shape, UNREVIEWED, np.uint8)
    pixels[400:700, 300:900] = pixels[1500:1600, 2900:] = 0
    pixels[450:650, 500:1100] |= 1
    pixels[600:680, 480:560] |= IGNORED
    describe_image(workspace, stored()[0].id, author="reviewer-a", truth=Raster.from_array(pixels))
    return pixels


@pytest.mark.parametrize("mask_format", ["png", "labels", "geojson"])
def test_export_then_import_gives_the_same_pixels(
    reviewed_slide, slide, workspace, epith, stored, truths, tmp_path, mask_format
):
    picture = write_png(tmp_path / "in" / "a.png", tissue(70, 50)[0])
    epith("import", picture)
    noise = np.random.default_rng(0).integers(0, 4, (50, 70), np.uint8)
    if mask_format != "png":
        noise |= (noise & EPITHELIUM) * (np.arange(70, dtype=np.uint8) // 6 << 4)
    describe_image(workspace, stored()[1].id, author="reviewer-a", truth=Raster.from_array(noise))
    epith("export", "masks", tmp_path / "out", "--format", mask_format)
    for image in stored():
        delete_image(workspace, image.id)
    epith("import", slide, picture, "--masks", tmp_path / "out", "--in-place")
    assert np.array_equal(truths()["slide.tiff"], reviewed_slide)
    assert np.array_equal(truths()["a.png"], noise)


def test_by_default_a_picture_gets_a_png_and_a_slide_outlines(reviewed_slide, workspace, epith, tmp_path):
    add_picture(workspace, "a.png", with_truth=True), add_picture(workspace, "b.png", seed=1)
    assert "Left out for having no approved truth: 1." in epith("export", "masks", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.*")) == [
        "a_mask.png",
        MANIFEST_NAME,
        "slide.geojson",
    ]
    assert np.array_equal(pixels_of(tmp_path / "out" / "a_mask.png"), tissue()[1] * 255)


def test_names_stay_text_stay_inside_and_never_collide(workspace, epith, tmp_path):
    names = ["a.png", "A.jpg", "../up.png", "<b>*x*.png", "=SUM(1).png", "côl 中 [1].png"]
    for seed, name in enumerate(names):
        add_picture(workspace, name, width=40, height=30, seed=seed, with_truth=True, case="@x" if seed else "007")
    epith("export", "masks", tmp_path / "out")
    stems = {path.name.removesuffix("_mask.png") for path in (tmp_path / "out").glob("*.png")}
    assert stems == {"a", "A-2", "_up", "_b__x_", "=SUM(1)", "côl 中 [1]"}
    epith("export", "metrics", tmp_path / "m.csv")
    assert (tmp_path / "m.csv").read_bytes().startswith(b"\xef\xbb\xbfimage,case,")
    rows = rows_of(tmp_path / "m.csv")
    assert [row["image"] for row in rows] == [name.replace("=", "'=") for name in names]
    assert [(row["case"], row["dice"]) for row in rows[:2]] == [("007", ""), ("'@x", "")]
    assert "not here" not in epith("import", "--labels", tmp_path / "m.csv")


def test_stems_are_safe_on_every_system():
    names = ["x.png", "x.tif", "x-2.png", "CON.png", "...", "s.ome.tiff", "v1.2", "é" * 300 + ".png"]
    assert unique_stems(names) == ["x", "x-3", "x-2", "_CON", "_", "s", "v1.2", "é" * 100]


def test_a_filter_narrows_every_export(workspace, epith, tmp_path):
    for seed, grade in enumerate([Grade.CIN1, Grade.CIN2]):
        add_picture(workspace, "a.png", width=40, height=30, seed=seed, with_truth=True, grade=grade)
    epith("export", "masks", tmp_path / "out", "--grade", "cin2")
    epith("export", "metrics", tmp_path / "m.csv", "--grade", "CIN2", "--status", "approved")
    assert [path.name for path in (tmp_path / "out").glob("*.png")] == ["a-2_mask.png"]
    assert [row["cin_grade"] for row in rows_of(tmp_path / "m.csv")] == ["CIN2"]


def test_an_exported_prediction_scores_as_its_row_says(workspace, epith, tmp_path):
    add_picture(workspace, "a.png", with_truth=True, mpp=1.0)
    epith("predict")
    for source, mask_format in (("truth", "png"), ("prediction", "geojson"), ("both", "overlay")):
        epith("export", "masks", tmp_path, "--source", source, "--format", mask_format)
    epith("export", "metrics", tmp_path / "m.csv")
    scores, (row,) = (
        json.loads(epith("score", tmp_path / "a.geojson", tmp_path / "a_mask.png")),
        rows_of(tmp_path / "m.csv"),
    )
    assert all(scores[name] == float(row[name]) for name in ("jaccard", "pixel_accuracy", "fw_iou"))
    assert (pixels_of(tmp_path / "a_overlay.png") == TRUTH_COLOUR).all(axis=2).sum() > 2000


def test_an_overlay_shows_both_outlines_where_they_agree_and_a_true_scale_bar():
    mask = np.zeros((200, 1000), np.uint8)
    mask[100:] = 1
    picture = draw_overlay(np.full((200, 1000, 3), 200, np.uint8), mask, mask, 0.5, "µm")
    assert list(map(tuple, picture[97:103, 500].tolist())) == [
        (200,) * 3,
        *[TRUTH_COLOUR] * 2,
        *[PREDICTION_COLOUR] * 2,
        (200,) * 3,
    ]
    assert (picture[225, 778:982, 0] == 0).sum() == 200
    assert [scale_bar(1000, *scale) for scale in ((0.5, "µm"), (12, "µm"), (1, "px"))] == [
        (200, "100 µm"),
        (167, "2 mm"),
        (200, "200 px"),
    ]


def test_a_training_set_has_one_scale_whole_cases_and_a_slides_reviewed_regions(
    reviewed_slide, workspace, epith, tmp_path
):
    for seed in range(12):
        add_picture(
            workspace,
            "é.png",
            width=40,
            height=32,
            seed=seed,
            with_truth=True,
            mpp=0.5,
            case=str(seed % 9),
            grade=Grade.CIN3,
        )
    folder = tmp_path / "set"
    epith("export", "masks", folder, "--format", "nnunet", "--mpp", 2)
    rows = rows_of(folder / "grades.csv")
    dataset, (fold,) = (json.loads((folder / name).read_text()) for name in ("dataset.json", "splits_final.json"))
    assert dataset["labels"] == {"background": 0, "epithelium": 1, "ignore": 2}
    assert dataset["numTraining"] == len(list(folder.glob("imagesTr/*_0000.png"))) == len(fold["train"] + fold["val"])
    assert fold["val"] == [row["identifier"] for row in rows if row["split"] == "validation"] != []
    assert len({(row["case"], row["split"]) for row in rows}) == 10
    assert [row["cin_grade"] for row in rows] == [""] * 2 + ["CIN3"] * 12
    labels = [pixels_of(*folder.glob(f"labelsT?/{row['identifier']}.png")) for row in rows]
    images = [pixels_of(*folder.glob(f"imagesT?/{row['identifier']}_0000.png")) for row in rows]
    assert (
        [each.shape for each in labels]
        == [each.shape[:2] for each in images]
        == [(150, 300), (50, 86), *[(8, 10)] * 12]
    )
    assert np.array_equal(labels[0], np.minimum(reviewed_slide[401:700:2, 301:900:2], 2))
    assert [int(rows[0][side]) for side in ("left", "top", "width", "height")] == [1200, 1600, 2400, 1200]
    epith("export", "masks", folder, "--format", "nnunet", "--mpp", 2, "--grade", "CIN3")
    assert len(list(folder.glob("imagesT?/*"))) == 12
    write_png(folder / "imagesTr" / "theirs_0000.png", tissue(9, 9)[0])
    with pytest.raises(InputError, match="already holds a training set"):
        epith("export", "masks", folder, "--format", "nnunet")


def test_a_job_makes_an_archive_without_the_image_that_has_moved(workspace, epith, tmp_path):
    for seed, name in enumerate(["gone", "kept"]):
        pixels, band = tissue(40, 30, seed)
        write_png(tmp_path / "in" / f"{name}.png", pixels), write_png(tmp_path / "in" / f"{name}_mask.png", band)
    epith("import", tmp_path / "in", "--in-place")
    (tmp_path / "in" / "gone.png").unlink()
    job = queue_export(workspace, ExportRequest(Format.OVERLAY, Source.TRUTH, ImageFilter(".png")), "Exporting")
    run_next(workspace, "files")
    path, _ = download_of(workspace, job.id)
    with zipfile.ZipFile(path) as archive:
        assert (archive.namelist(), archive.testzip()) == (["kept_overlay.png", MANIFEST_NAME], None)
    assert jobs.get_job(workspace, job.id).result["failures"][0].startswith("gone.png is no longer at")
    remove_dismissed(workspace)
    assert path.exists()
    jobs.dismiss(workspace, job.id)
    remove_dismissed(workspace)
    assert not path.exists()


def test_a_training_set_can_be_imported(workspace, epith, stored, truths, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 3, (30, 40), np.uint8)
    describe_image(
        workspace, add_picture(workspace, width=40, height=30).id, author="a", truth=Raster.from_array(pixels)
    )
    epith("export", "masks", tmp_path / "set", "--format", "nnunet")
    delete_image(workspace, stored()[0].id)
    epith("import", tmp_path / "set", "--epithelium", 1, "--ignore-class", 2)
    assert np.array_equal(*truths().values(), pixels)
