import hashlib
import json
import shutil
import threading
import unicodedata
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import shapely
from PIL import Image
from sqlalchemy import update

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import read_mask
from epith_core.masks.mask import IGNORED, UNREVIEWED
from epith_core.store.tables import Image as StoredImage
from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.importing.importer import Import
from epith_core.workspace.importing.job import queue_import
from epith_core.workspace.importing.places import allowed_path
from epith_core.workspace.importing.plan import consent_to
from epith_core.workspace.importing.planning import Planner
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sample import SAMPLE, Download
from epith_core.workspace.importing.uploads import upload_folder, upload_target
from epith_core.workspace.jobs.lanes import run_next
from epith_core.workspace.readings.truth import truth_mask
from tests.samples import tissue


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("x.jpg", "x.png"),
        ("x.png", "x_mask.png"),
        ("X.JPEG", "x-mask.PNG"),
        ("x.bmp", "x_anno.bmp"),
        ("x.png", "x_gt.tif"),
        ("x.jpg", "x-labels.png"),
        ("x.png", "masks/x.png"),
        ("images/x.png", "Masks/x_mask.png"),
        ("x.1.png", "masks/x.1.png.tif"),
        ("é 中[1].png", unicodedata.normalize("NFD", "é 中[1]_mask.png")),
    ],
)
def test_a_mask_is_paired_with_its_image_and_not_imported_as_one(lab, epith, stored, truths, image, mask):
    band = lab(image, mask)
    epith("import", lab.folder)
    assert [each.name for each in stored()] == [image.split("/")[-1]]
    assert np.array_equal(*truths().values(), band)


def test_masks_go_to_the_image_in_their_own_folder(lab, epith, stored, workspace):
    bands = [lab(f"{split}/images/1.png", f"{split}/masks/1.png") for split in ("test", "train")]
    epith("import", lab.folder)
    assert all(np.array_equal(truth_mask(workspace, i).read(), band) for i, band in zip(stored(), bands, strict=True))


def test_what_is_left_out_is_listed_and_clutter_is_not(lab, epith, stored):
    lab("a.png"), lab(None, "b_mask.png"), lab("S1-GT.png"), lab("a.tif")
    for name in (".DS_Store", "Thumbs.db", "._a.png", "notes.docx"):
        (lab.folder / name).write_bytes(b"x")
    lines = epith("import", lab.folder).splitlines()
    assert [each.name for each in stored()] == ["a.png", "a.tif", "S1-GT.png"]
    assert [("notes.docx" in line, "b_mask.png was left out" in line) for line in lines[:2]] == [(1, 0), (0, 1)]
    assert not any(clutter in line for line in lines for clutter in ("DS_Store", "Thumbs", "._a"))


def test_one_bad_file_does_not_stop_the_batch_and_leaves_nothing(lab, epith, stored, truths, workspace):
    (
        lab("cut.png", "cut_mask.png"),
        lab("good.png", "good_mask.png"),
        lab("odd.png"),
        lab("two.png", "two_gt.png"),
        lab(None, "two_mask.png"),
    )
    (lab.folder / "cut.png").write_bytes((lab.folder / "cut.png").read_bytes()[:900])
    (lab.folder / "empty.jpg").touch()
    (lab.folder / "report.pdf").write_bytes(b"%PDF-1.7 and so on")
    Image.new("L", (50, 50)).save(lab.folder / "odd_mask.png")
    errors = [
        line for line in epith("import", lab.folder, lab.folder / "gone.png", status=1).splitlines() if "Error" in line
    ]
    causes = [
        "gone.png was not",
        "empty.jpg is empty",
        "cut.png is",
        "odd_mask.png is 50 × 50",
        "a PDF",
        "two.png has several",
    ]
    assert all(cause in line for cause, line in zip(causes, errors, strict=True))
    assert [each.name for each in stored()] == ["good.png", "odd.png", "two.png"]
    assert list(truths()) == ["good.png"]
    assert len(list(workspace.folder("originals").iterdir())) == 3


def test_a_file_that_changes_after_the_plan_is_left_out_and_its_neighbours_are_stored(lab, workspace, truths):
    masks = {name: lab(name, f"masks/{name}") for name in ("a.png", "b.png", "c.png")}
    plan = Planner(workspace).plan(ImportRequest((lab.folder,)), lab.folder)
    lab("b.png")
    outcome = Import(workspace, "reviewer-a", consent_to(replacing=False)).run(plan)
    assert outcome.failures == ["b.png has changed since it was checked. Import it again."]
    assert {name: truth.tolist() for name, truth in truths().items()} == {
        name: masks[name].tolist() for name in ("a.png", "c.png")
    }
    assert len(outcome.image_ids) == len(list(workspace.home.glob("originals/*"))) == 2


def test_the_same_file_twice_is_one_image(lab, epith, stored):
    lab("a.png")
    shutil.copy(lab.folder / "a.png", lab.folder / "b.png")
    assert "b.png is the same file as a.png" in epith("import", lab.folder)
    assert "Images added: 0. Already there: 2." in epith("import", lab.folder)
    assert len(stored()) == 1


def test_masks_and_labels_reach_images_imported_earlier(lab, epith, stored, truths):
    bands = lab("first/a.png", "later/a.png"), lab("first/b.jpg", "given/b.png")
    (lab.folder / "sheet.csv").write_text("image;cin_grade;case\nA;cin 2;007\nb.jpg;HSIL;\nc;LSIL;9\n")
    epith("import", lab.folder / "first", "--case", "batch", "--magnification", 20)
    output = epith(
        "import",
        lab.folder / "later",
        "--masks",
        lab.folder / "given",
        "--labels",
        lab.folder / "sheet.csv",
        "--replace",
    )
    assert [(each.grade, each.case, each.working_microns_per_pixel) for each in stored()] == [
        ("CIN2", "007", 0.5),
        ("HSIL", "batch", 0.5),
    ]
    assert np.array_equal(list(truths().values()), bands)
    assert "names images that are not here: c (row 4)" in output


def test_another_sets_strays_leave_an_earlier_image_of_their_name_alone(lab, epith, stored, truths):
    band = lab("first/1.png", "first/masks/1.png")
    lab("second/2.png"), lab(None, "second/masks/1.png")
    (lab.folder / "second" / "index.csv").write_text("image,case\n1.png,x\n2.png,y\n")
    epith("import", lab.folder / "first")
    assert "1.png was left out" in epith("import", lab.folder / "second")
    assert np.array_equal(truths()["1.png"], band)
    assert {each.name: each.case for each in stored()} == {"1.png": None, "2.png": "y"}


def test_a_sheet_in_the_folder_is_used_and_beats_the_batchs_values(lab, epith, stored):
    lab("images/a.png"), lab("images/b.png"), lab("images/c.png")
    (lab.folder / "index.csv").write_text("image,case,microns_per_pixel\na.png,1,0.25\nc,2,\nc.png,3,\n")
    output = epith("import", lab.folder, "--mpp", 2, "--case", "all", status=1)
    assert [(each.case, each.microns_per_pixel) for each in stored()] == [("1", 0.25), ("all", 2), (None, 2)]
    assert "index.csv, row 3 (2) and index.csv, row 4 (3) disagree about the case" in output


def test_masks_of_several_classes_wait_for_a_word(lab, epith, truths):
    band = lab("a.png")
    lab("b.png"), lab("plain.png", "plain_mask.png")
    Image.fromarray(band + np.uint8(1)).save(lab.folder / "a_mask.png")
    Image.fromarray(band * np.uint8(1)).save(lab.folder / "b_mask.png")
    assert "Class 2: not clear" in epith("import", lab.folder, "--dry-run", status=1)
    assert not truths()
    assert epith("import", lab.folder, status=1).count("which class is epithelium") == 2
    assert list(truths()) == ["plain.png"]
    epith("import", lab.folder, "--epithelium", 2)
    assert np.array_equal(truths()["a.png"], band)
    assert not truths()["b.png"].any()


@pytest.mark.parametrize(("options", "rest"), [([], UNREVIEWED), (["--complete"], 0)])
def test_a_slides_outlines_are_partial_unless_said_to_be_complete(slide, tmp_path, epith, truths, options, rest):
    outlines = [shapely.geometry.mapping(shapely.box(left, 400, left + 400, 800)) for left in (0, 2000, 8000)]
    (tmp_path / "slide.tiff.geojson").write_text(json.dumps(outlines))
    output = epith("import", slide, tmp_path / "slide.tiff.geojson", *options)
    counts = np.bincount(truths()["slide.tiff"].ravel())
    assert (counts[1], counts[rest]) == (30_000, 3072 * 2048 - 30_000)
    assert ("stays unknown" in output) == (not options)


def test_each_file_of_outlines_is_complete_or_not_by_itself(slide, lab, epith, truths, tmp_path):
    lab("a.png")
    for name in ("a", "slide"):
        (lab.folder / f"{name}.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 40, 40)))
    epith("import", slide, lab.folder, "--in-place")
    assert [(truths()[name] == UNREVIEWED).any() for name in ("a.png", "slide.tiff")] == [False, True]
    (lab.folder / "slide.geojson").write_text('{"type":"FeatureCollection","epith":{"complete":true},"features":[]}')
    epith("import", lab.folder / "slide.geojson", "--replace")
    assert not truths()["slide.tiff"].any()


def test_a_turned_picture_keeps_qupaths_frame_even_if_stored_before_that_was_recorded(lab, epith, workspace, truths):
    exif = Image.Exif()
    exif[0x0112] = 3
    band = lab(None, "a_mask.png")
    Image.fromarray(tissue(64, 48)[0]).save(lab.folder / "a.jpg", exif=exif)
    assert "taken as upright" in epith("import", lab.folder, "--dry-run")
    epith("import", lab.folder, "--unturned-masks")
    assert np.array_equal(truths()["a.jpg"], band[::-1, ::-1])
    with workspace.database.write() as session:
        session.execute(update(StoredImage).values(orientation=None))
    epith("export", "masks", lab.folder / "out", "--format", "geojson")
    assert np.array_equal(read_mask(lab.folder / "out" / "a.geojson", MaskGrid(Size(64, 48))).read(), band)


def test_a_real_set_imports_with_its_ignored_areas_and_index(data, epith, stored, truths):
    folder = data / "squamous" / "test"
    epith("import", folder, "--labels", folder / "index.csv")
    assert len(truths()) == len(stored()) == 9
    assert all(each.case and each.microns_per_pixel for each in stored())
    ignored = np.asarray(Image.open(folder / "ignore" / "cmu-1_x0_y0.png").convert("L")) > 0
    assert np.array_equal(truths()["cmu-1_x0_y0.jpg"] & IGNORED > 0, ignored)


def test_a_job_imports_an_upload_removes_it_and_queues_the_prediction(lab, workspace, stored):
    token = "a" * 32
    lab("a.png")
    target = upload_target(workspace, token, "../../<b>=SUM(1) *x*.png")
    target.parent.mkdir(parents=True)
    shutil.move(lab.folder / "a.png", target)
    queued = queue_import(workspace, ImportRequest((target.parent,)), "reviewer-a", "Importing", [token])
    assert target.parent == upload_folder(workspace, token)
    assert run_next(workspace, "files")
    assert [each.name for each in stored()] == ["<b>=SUM(1) *x*.png"]
    assert not target.parent.exists()
    assert [job.parameters["image_ids"] for job in jobs.open_jobs(workspace)] == [[stored()[0].id]]

    with workspace.database.write() as session:
        session.get(Job, queued.id).state = jobs.State.QUEUED  # As after a crash just before the job was marked done.
    assert run_next(workspace, "files")
    again = jobs.get_job(workspace, queued.id)
    assert (again.state, again.result["failures"]) == (jobs.State.DONE, [])


def test_only_allowed_folders_are_registered_in_place(lab, workspace, stored, monkeypatch):
    lab("open/a.png"), lab("private/b.png")
    (lab.folder / "open" / "link.png").symlink_to(lab.folder / "private" / "b.png")
    with pytest.raises(InputError, match="EPITH_SLIDE_FOLDERS"):
        allowed_path(lab.folder / "open")
    monkeypatch.setenv("EPITH_SLIDE_FOLDERS", str(lab.folder / "open"))
    with pytest.raises(InputError, match="EPITH_SLIDE_FOLDERS"):
        allowed_path(lab.folder / "open" / ".." / "private")
    plan = Planner(workspace).plan(ImportRequest(on_server=(allowed_path(lab.folder / "open"),)), lab.folder)
    Import(workspace, "reviewer-a", consent_to(replacing=False)).run(plan)
    assert [(each.name, each.in_place) for each in stored()] == [("a.png", True)]
    assert plan.remarks.failures == ["link.png is a link to a place that Epith may not read."]


def test_a_download_is_kept_only_if_its_checksum_matches(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    lab("a.png")
    content = (lab.folder / "a.png").read_bytes()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=lab.folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.png"
        download = Download(url, hashlib.sha256(content).hexdigest(), len(content))
        assert download.save_in(tmp_path / "good").read_bytes() == content
        with pytest.raises(InputError, match="not the expected file"):
            Download(url, "0" * 64, len(content)).save_in(tmp_path / "bad")
        server.shutdown()
    with pytest.raises(InputError, match="may be offline"):
        download.save_in(tmp_path / "bad")
    assert not (tmp_path / "bad").exists()


def test_the_samples_checksum_is_that_of_the_real_slide(data):
    content = (data / "slides" / "cmu-1-small-region.svs").read_bytes()
    assert (hashlib.sha256(content).hexdigest(), len(content)) == (SAMPLE.sha256, SAMPLE.size_bytes)
