"""A name is not an identity."""

import json
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ImagejRoi, roiwrite

from epith_core.workspace import jobs
from epith_core.workspace.exporting.downloads import download_of
from epith_core.workspace.exporting.job import queue_export
from epith_core.workspace.exporting.request import ExportRequest, Format, Source
from epith_core.workspace.images.library import delete_image
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.jobs.lanes import run_next
from epith_core.workspace.readings.truth import truth_mask
from tests.samples import tissue

SQUARE = [[10, 10], [30, 10], [30, 30], [10, 30]]


@pytest.fixture
def areas(workspace, stored):
    return lambda: [
        mask and int(mask.read().astype(bool).sum()) for mask in (truth_mask(workspace, image) for image in stored())
    ]


@pytest.mark.parametrize("way", ["png", "geojson", "zip"])
def test_the_exports_of_namesakes_come_back_to_their_own_picture(lab, epith, stored, workspace, tmp_path, way):
    bands = {folder: lab(f"{folder}/x.png", f"{folder}/x_mask.png") for folder in "AB"}
    epith("import", lab.folder)
    if way == "zip":
        job = queue_export(workspace, ExportRequest(Format.PNG, Source.TRUTH), "Exporting")
        run_next(workspace, "files")
        out = shutil.copy(download_of(workspace, job.id)[0], tmp_path / "out.zip")
        assert jobs.get_job(workspace, job.id).result["exported"] == 2
    else:
        epith("export", "masks", out := tmp_path / "out", "--format", way)
    for image in stored():
        delete_image(workspace, image.id)
    epith("import", lab.folder / "B" / "x.png", lab.folder / "A" / "x.png")
    epith("import", out)
    assert np.array_equal([truth_mask(workspace, image).read() for image in stored()], [bands["B"], bands["A"]])


def test_an_exported_file_keeps_its_name_whatever_comes_and_goes(lab, epith, stored, workspace, tmp_path):
    _, band = (lab(f"{folder}/x.png", f"{folder}/x_mask.png") for folder in "AB")
    epith("import", lab.folder)
    epith("export", "masks", tmp_path / "first")
    delete_image(workspace, stored()[0].id), lab("C/x-2.png", "C/x-2_mask.png")
    epith("import", lab.folder / "C")
    epith("export", "masks", tmp_path / "second")
    assert np.array_equal(np.asarray(Image.open(tmp_path / "second" / "x-2_mask.png")) > 0, band)


@pytest.mark.parametrize(
    ("row", "cases"),
    [
        ("P2/1.png", [None, None]),
        ("S24.B2", [None, None]),
        ("P1/1.png", ["c", None]),
        (r"D:\scans\P1\1.png", ["c", None]),
        ("S24.tif", [None, "c"]),
    ],
)
def test_a_row_labels_only_the_image_that_it_names(lab, epith, stored, row, cases):
    lab("P1/1.png"), lab("P1/S24.jpg")
    (lab.folder / "s.csv").write_text(f"image,case\n{row},c\n")
    for options in [lab.folder], ["--labels", lab.folder / "s.csv"]:
        assert ("row 2" in epith("import", *options, status=len(options) > 1 and not any(cases))) == (not any(cases))
        assert [image.case for image in stored()] == cases


@pytest.mark.parametrize(("first", "second", "beside"), [("P1", "P2", None), ("smith", "jones", "jones/1.png")])
def test_masks_alone_never_reach_a_namesake_from_another_folder(lab, epith, truths, first, second, beside):
    band = lab(f"{first}/1.png", f"{first}/masks/1.png")
    lab(beside, f"{second}/masks/1.png")
    epith("import", lab.folder / first)
    assert "came from" in epith("import", lab.folder / second / "masks", "--replace", status=1)
    assert np.array_equal(truths()["1.png"], band)


def test_masks_alone_find_their_own_among_namesakes(lab, epith, areas):
    lab("P1/1.png")
    band = lab("P2/1.png", "later/P2/1_mask.png")
    epith("import", lab.folder / "P1", lab.folder / "P2")
    epith("import", lab.folder / "later")
    assert areas() == [None, band.sum()]


def test_a_file_of_flat_colours_is_never_an_image_but_blank_glass_is(lab, epith, stored, truths):
    band = lab("x.jpg", "x-epithelium.png")
    lab(None, "x-nuclei.png")
    Image.new("RGB", (9, 9), "white").save(lab.folder / "glass.png")
    assert "x-nuclei.png was left out: its few flat colours" in epith("import", lab.folder)
    assert [image.name for image in stored()] == ["glass.png", "x.jpg"]
    assert np.array_equal(truths()["x.jpg"], band)


def test_each_scene_is_an_image_with_the_files_row_and_the_mask_of_its_size(lab, epith, stored, areas, workspace):
    band, scenes = lab(None, "two_mask.png"), [tissue(64, 48)[0], tissue(90, 50)[0]]
    with tifffile.TiffWriter(lab.folder / "two.ome.tif") as file:
        for scene in scenes:
            file.write(scene, photometric="rgb")
    (lab.folder / "s.csv").write_text("image,case\ntwo.ome.tif,P1\n")
    epith("import", lab.folder)
    assert "Images added: 0. Already there: 2." in epith("import", lab.folder)
    assert [(image.name, image.case) for image in stored()] == [(f"two scene {n}.ome.tif", "P1") for n in (1, 2)]
    assert areas() == [band.sum(), None]
    assert all(
        np.array_equal(open_source(workspace, i).read(i.size.box), s) for i, s in zip(stored(), scenes, strict=True)
    )
    assert (workspace.home / stored()[0].location).samefile(workspace.home / stored()[1].location)
    delete_image(workspace, stored()[0].id)
    assert open_source(workspace, stored()[0]).size == (90, 50)
    out = lab.folder.with_name("out")
    epith("segment", lab.folder / "two.ome.tif", "--out", out, "--mpp", 1)
    assert [Image.open(path).size for path in sorted(out.glob("*.png"))] == [(64, 48), (90, 50)]


def test_one_file_of_many_images_gives_each_its_own_and_invents_no_empty_truth(lab, epith, areas):
    names = ["A/x.jpg", "B/x.jpg", "B/y.jpg"]
    for name in names:
        lab(f"images/{name}")
    images = [{"id": number, "file_name": name, "width": 64, "height": 48} for number, name in enumerate(names)]
    outline = {"image_id": 1, "segmentation": [np.ravel(SQUARE).tolist()]}
    (lab.folder / "coco.json").write_text(json.dumps({"images": images, "annotations": [outline]}))
    assert "no outline for A/x.jpg, B/y.jpg" in epith("import", lab.folder)
    assert areas() == [None, 400, None]
    epith("import", lab.folder, "--complete")
    assert areas() == [0, 400, 0]


def test_imagejs_and_cvats_folders_pair_as_they_are_saved(lab, epith, areas):
    lab("cvat/JPEGImages/a.jpg"), lab("imagej/b.jpg")
    roiwrite(lab.folder / "imagej" / "RoiSet.zip", [ImagejRoi.frompoints(SQUARE, name="0020-0020")])
    for folder in ("SegmentationClass", "SegmentationObject"):
        mask = Image.new("RGB", (64, 48))
        mask.paste((250, 50, 83), (0, 0, 10, 10)), mask.paste((0, 0, 200), (20, 20, 40, 40))
        (lab.folder / "cvat" / folder).mkdir()
        mask.save(lab.folder / "cvat" / folder / "a.png")
    (lab.folder / "cvat" / "labelmap.txt").write_text("# label:color_rgb\ngland:250,50,83::\nstroma:0,0,200::\n")
    epith("import", lab.folder, "--epithelium", "gland")
    assert areas() == [100, 400]
