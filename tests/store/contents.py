"""A workspace with some of every kind of work, and two ways to say what a workspace holds."""

import hashlib

import numpy as np
from sqlalchemy import select

from epith_core.geometry import Box
from epith_core.grading.grades import Grade
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, IGNORED, operation
from epith_core.masks.tools.brush import rectangle
from epith_core.masks.tools.operations import labelling
from epith_core.store.tables import Table
from epith_core.workspace import jobs
from epith_core.workspace.images.library import delete_image, get_image
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.grade_log import save_grade
from epith_core.workspace.training.splits import case_splits
from tests.samples import add_picture, patch_of


def paint(desk, box, flag=EPITHELIUM):
    size = get_image(desk.workspace, desk.image_id).mask_size
    return desk.apply("brush", patch_of(size, box, np.ones(box.shape, bool), operation(set_=flag)))


def fill(workspace):
    """Returns the two images."""
    delete_image(workspace, add_picture(workspace, "deleted.png", width=40, height=30).id)
    first = add_picture(workspace, "biópsia 子宮.png", width=96, height=64, with_truth=True, mpp=1.0, case="007")
    second = add_picture(workspace, "wide.png", width=600, height=16, seed=1)
    approver = Desk(workspace, first.id, "reviewer-a")
    paint(approver, Box(0, 0, 30, 10))
    paint(approver, Box(80, 50, 96, 64), IGNORED)
    approver.apply("label-pixels", rectangle(first.mask_size, Box(0, 0, 40, 64), labelling(Label.CIN3)))
    approver.approve()
    drafter = Desk(workspace, second.id, "reviewer-b")
    paint(drafter, Box(500, 2, 530, 9))
    paint(drafter, Box(10, 0, 20, 16))
    drafter.undo()
    save_grade(workspace, first.id, Grade("CIN1"), "reviewer-a", note="Line one,\nline two")
    case_splits(workspace)
    workspace.save_setting("reviewer", "reviewer-a")
    jobs.cancel(workspace, jobs.submit(workspace, "predict", "Outlining", {"model": "compact", "image_ids": None}).id)
    return first, second


def all_rows(database):
    with database.read() as session:
        return {
            table.name: sorted(map(tuple, session.execute(select(table))), key=repr)
            for table in Table.metadata.sorted_tables
        }


def all_files(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
