import cv2
import numpy as np
import pytest
from sqlalchemy import func, select

from epith_core.errors import InputError, MissingError
from epith_core.grading.grades import Grade
from epith_core.masks.raster import Raster
from epith_core.scale import Scale
from epith_core.store.images import NO_GRADE, ImageFilter, ImageStatus, Order
from epith_core.store.tables import Table
from epith_core.workspace.images import library
from epith_core.workspace.images.originals import is_available, open_source
from epith_core.workspace.images.scales import set_scale
from epith_core.workspace.images.thumbnails import thumbnail
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import predict_image
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.grade_log import grade_history, save_grade
from epith_core.workspace.readings.truth import BLANK, truth_mask
from tests.samples import add_picture, tissue, write_png


def names(workspace, **wanted):
    return [listed.image.name for listed in library.list_images(workspace, ImageFilter(**wanted))]


def stored_files(workspace):
    return [
        path for folder in ("originals", "cache") for path in (workspace.home / folder).rglob("*") if path.is_file()
    ]


def test_the_same_file_is_one_image_and_two_files_of_one_name_are_two(workspace):
    first = add_picture(workspace, "a.png", case="007")
    again = add_picture(workspace, "copy.png", mpp=0.5)
    assert (again.id, again.name, again.case, again.microns_per_pixel) == (first.id, "a.png", "007", None)
    add_picture(workspace, "a.png", seed=1)
    assert names(workspace) == ["a.png", "a.png"]


def test_an_image_with_a_misfitting_mask_leaves_nothing_behind(workspace, tmp_path):
    candidate = library.examine(workspace, write_png(tmp_path / "a.png", tissue()[0]))
    with pytest.raises(InputError, match=r"10 × 20 px, but a\.png needs 320 × 240"):
        library.add_image(workspace, candidate, author="a", batch="b", truth=Raster.from_array(np.ones((20, 10), bool)))
    assert (names(workspace), stored_files(workspace)) == ([], [])


def test_filters_take_text_literally_and_follow_status_and_grade(workspace):
    new, predicted, draft, _ = (
        add_picture(workspace, name, seed=seed, with_truth=seed == 3, case=f"c{seed}")
        for seed, name in enumerate(["100%.png", "ÉCTO.png", "b.png", "A.png"])
    )
    predict_image(workspace, current_model(workspace), predicted.id)
    Desk(workspace, draft.id, "reviewer-a").start_from(None, BLANK)
    save_grade(workspace, new.id, Grade.CIN2, "reviewer-a")
    assert [listed.status for listed in library.list_images(workspace)] == ["new", "predicted", "draft", "approved"]
    assert names(workspace, search="%") == names(workspace, grades=("CIN2",)) == ["100%.png"]
    assert names(workspace, search="C2") == names(workspace, statuses=(ImageStatus.DRAFT,)) == ["b.png"]
    assert names(workspace, search="ÉCTO") == ["ÉCTO.png"]
    assert len(names(workspace, grades=(NO_GRADE,))) == 3
    assert names(workspace, order=Order.NAME)[:3] == ["100%.png", "A.png", "b.png"]
    assert library.image_ids(workspace, ImageFilter(order=Order.LEAST_SURE))[0] == predicted.id


def test_deleting_an_image_removes_all_its_rows_and_files_and_its_id_is_not_reused(workspace):
    image = add_picture(workspace, with_truth=True, grade=Grade.CIN1)
    predict_image(workspace, current_model(workspace), image.id)
    Desk(workspace, image.id, "reviewer-a").start_from(None, BLANK)
    thumbnail(workspace, image, outlined=True)
    library.delete_image(workspace, image.id)
    with workspace.database.read() as session:
        assert not any(
            session.scalar(select(func.count()).select_from(table)) for table in Table.metadata.sorted_tables
        )
    assert stored_files(workspace) == []
    assert add_picture(workspace).id != image.id


def test_a_file_that_moved_is_reported_and_relinks_only_to_its_own_content(workspace, tmp_path):
    pixels, band = tissue()
    path = write_png(tmp_path / "a.png", pixels)
    candidate = library.examine(workspace, path)
    image = library.add_image(workspace, candidate, author="a", batch="b", truth=Raster.from_array(band), in_place=True)
    moved = path.rename(tmp_path / "moved.png")
    with pytest.raises(MissingError, match="Relink"):
        open_source(workspace, image)
    other = write_png(path, tissue(seed=1)[0])
    assert not is_available(workspace, image)
    with pytest.raises(InputError, match="content differs"):
        library.relink(workspace, image.id, other)
    library.relink(workspace, image.id, moved)
    image = library.get_image(workspace, image.id)
    assert np.array_equal(open_source(workspace, image).read(image.size.box), pixels)
    assert np.array_equal(truth_mask(workspace, image).read(), band)
    library.delete_image(workspace, image.id)
    assert moved.exists()


def test_a_magnification_does_not_replace_a_calibration(workspace):
    ids = [add_picture(workspace, mpp=0.234).id, add_picture(workspace, seed=1).id]
    set_scale(workspace, ids, Scale(magnification=20))
    scales = [library.get_image(workspace, image_id).scale for image_id in ids]
    assert [(scale.is_calibrated, scale.working_microns_per_pixel) for scale in scales] == [(True, 0.234), (False, 0.5)]


def test_grades_keep_their_history(workspace):
    image = add_picture(workspace, grade=Grade.CIN1)
    save_grade(workspace, image.id, Grade.CIN3, "reviewer-a", note="full thickness")
    save_grade(workspace, image.id, Grade.CIN3, "reviewer-a")
    library.describe_image(workspace, image.id, author="importer", grade=Grade.CIN1)
    assert [(entry.grade, entry.note) for entry in grade_history(workspace, image.id)] == [
        ("CIN1", ""),
        ("CIN3", "full thickness"),
        ("CIN1", ""),
    ]


def test_the_latest_import_comes_first_in_its_own_order(workspace, tmp_path):
    for seed, name in enumerate(["old 1", "old 2", "new 1", "new 2"]):
        candidate = library.examine(workspace, write_png(tmp_path / "a.png", tissue(40, 30, seed)[0]), name)
        library.add_image(workspace, candidate, author="a", batch=name[:3])
    assert names(workspace, order=Order.NEWEST) == ["new 1", "new 2", "old 1", "old 2"]


def test_a_thumbnail_shows_the_truth_in_blue_only_when_asked(workspace):
    image = add_picture(workspace, with_truth=True)

    def blue_pixels(outlined):
        jpeg = np.frombuffer(thumbnail(workspace, image, outlined=outlined), np.uint8)
        blue, _, red = cv2.split(cv2.imdecode(jpeg, cv2.IMREAD_COLOR).astype(int))
        return (blue - red > 110).sum()

    assert (blue_pixels(outlined=True) > 400, blue_pixels(outlined=False)) == (True, 0)
