"""Piece grades of the first schema, on its two images: 2 has a truth and a prediction, and 3 only a draft."""

import sqlite3
import zipfile
from contextlib import closing, contextmanager

from epith_core.masks.labels import Label
from epith_core.masks.mask import label_areas
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import get_image
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.truth import truth_mask, versions
from tests.store.record_release import RELEASED

OWN_PIECE_GRADE = "UPDATE grades SET reviewer = 'reviewer-a'"
NO_IMAGE_GRADE = "DELETE FROM grades WHERE piece_x IS NULL"


@contextmanager
def upgraded(folder, *changes):
    with zipfile.ZipFile(RELEASED / "0001.zip") as archive:
        archive.extractall(folder)
    with closing(sqlite3.connect(folder / "epith.db")) as old, old:
        for statement in changes:
            assert old.execute(statement).rowcount
    with closing(Workspace.open(folder)) as workspace:
        yield workspace, get_image(workspace, 2)


def test_the_grade_of_a_piece_becomes_its_label_and_goes_with_it(tmp_path):
    with upgraded(tmp_path, OWN_PIECE_GRADE, NO_IMAGE_GRADE) as (workspace, image):
        assert (image.grade, len(versions(workspace, 2))) == ("CIN3", 2)
        assert set(label_areas(truth_mask(workspace, image))) == {Label.CIN3, None}
        desk = Desk(workspace, 2, "reviewer-a")
        desk.restore(1)
        desk.approve()
        assert get_image(workspace, 2).grade is None


def test_the_grade_of_an_erased_piece_no_longer_counts(tmp_path):
    with upgraded(tmp_path, "UPDATE grades SET piece_y = 62 WHERE piece_x = 40") as (workspace, image):
        assert (image.grade, set(label_areas(truth_mask(workspace, image)))) == ("CIN1", {None})


def test_the_grade_of_a_predicted_piece_waits_in_a_draft(tmp_path):
    unapproved = "UPDATE images SET truth_version_id = NULL", "DELETE FROM scores", "DELETE FROM versions"
    outlined = "UPDATE predictions SET mask_raster_id = (SELECT raster_id FROM versions WHERE id = 1)"
    with upgraded(tmp_path, outlined, *unapproved, NO_IMAGE_GRADE) as (workspace, image):
        desk = Desk(workspace, 2, "reviewer-b")
        assert (image.grade, image.truth_version_id, desk.state().origin.kind) == ("CIN3", None, "prediction")
        assert set(label_areas(desk.working_mask())) == {Label.CIN3}
        desk.undo()
        assert not label_areas(desk.working_mask())


def test_an_open_draft_has_the_labels_all_through_its_history(tmp_path):
    with upgraded(
        tmp_path,
        "DELETE FROM grades WHERE piece_x IS NULL",
        "UPDATE drafts SET image_id = 2, base_version_id = 2",
        "UPDATE rasters SET width = 96, height = 64 WHERE id = (SELECT raster_id FROM drafts)",
        "DELETE FROM chunks WHERE x = 1 AND raster_id = (SELECT raster_id FROM drafts)",
        "DELETE FROM edit_chunks WHERE x = 1",
        f"UPDATE chunks SET data = ({_chunk_of(2)}) WHERE raster_id = (SELECT raster_id FROM drafts)",
        f"UPDATE edit_chunks SET data = ({_chunk_of(1)})",
    ) as (workspace, _):
        desk = Desk(workspace, 2, "reviewer-b")
        assert not desk.state().is_overtaken and Label.CIN3 in label_areas(desk.working_mask())
        desk.undo()
        assert set(label_areas(desk.working_mask())) == {Label.CIN3}


def _chunk_of(version_id):
    return f"SELECT data FROM chunks JOIN versions USING (raster_id) WHERE versions.id = {version_id}"
