"""A blind reader's queries cannot tell whether anyone else has worked."""

import pytest
from sqlalchemy import select

from epith_core.errors import InputError, MissingError
from epith_core.grading.grades import Grade
from epith_core.store.images import ImageFilter, Order
from epith_core.store.tables import Draft, GradeEntry, Image, Job, Reading, StoredPrediction, Version
from epith_core.workspace import jobs
from epith_core.workspace.images.library import get_image, image_ids, list_images
from epith_core.workspace.readings.people import hide_prediction
from epith_core.workspace.readings.study import Study, save_study, seen_by
from epith_core.workspace.readings.truth import versions
from epith_core.workspace.report import metrics_table
from epith_core.workspace.review.approving import Approve
from epith_core.workspace.review.commands import Question
from epith_core.workspace.review.gestures import Brush
from epith_core.workspace.review.image_state import image_state
from epith_core.workspace.review.judgements import GiveGrade, WriteNote
from epith_core.workspace.review.restarts import ContinueFrom, Restore
from tests.review.scenes import SURE, drawn, picture_scene, send, showing
from tests.samples import add_picture

DAB = Brush([(160, 180)], 12)
ODD_NAME = "O'Reader 100% :b"


def all_that_shows(scene):
    scene = showing(scene)
    with scene.workspace.database.read() as session:
        tables = (Image, Version, Draft, GradeEntry, Reading, Job)
        rows = [session.execute(select(table.__table__)).all() for table in tables]
    statuses = [listed.status for listed in list_images(scene.workspace)]
    return rows, statuses, metrics_table(scene.workspace).to_csv(), image_state(scene.desk, scene.image)


def test_nothing_that_others_do_shows_to_a_blind_reader(workspace):
    save_study(workspace, Study(independent=True, leads=("lead",)))
    own = picture_scene(workspace, ODD_NAME)
    other, lead = showing(own, reviewer="other"), showing(own, reviewer="lead", consensus=True)
    for step in ([], [DAB, GiveGrade(Grade.CIN1)], [Approve()]):
        for command in step:
            send(own, command)
        before = all_that_shows(own)
        for scene in (other, lead):
            note = image_state(scene.desk, scene.image)["grading"]
            send(scene, GiveGrade(Grade.CIN3, note.grade), WriteNote(f"secret {step}", note.note))
            send(scene, Brush([(20 + 30 * len(step), 200)], 9), Approve(), Brush([(300, 20 + 30 * len(step))], 5))
            jobs.submit(scene.workspace, "export", "secret", {})
        assert all_that_shows(own) == before
    assert [(each.number, each.blind) for each in versions(own.workspace, own.image.id)] == [(1, True)]
    theirs = next(each for each in versions(workspace, own.image.id) if each.author == "other")
    for command, error in ((Restore(theirs.id), MissingError), (ContinueFrom("other"), InputError)):
        with pytest.raises(error):
            send(own, command)
    with pytest.raises(InputError, match="Only a lead"):
        showing(own, consensus=True)


def test_a_study_can_hide_the_model_and_names_and_give_each_reader_her_own_order(workspace):
    scene = picture_scene(workspace, case="CIN3 patient")
    for seed in range(7):
        add_picture(workspace, f"{seed}.png", width=16, height=16, seed=seed)
    save_study(workspace, Study(True, ("lead",), hides_model=True, hides_names=True, shuffles=True))
    blind = seen_by(workspace, "A")
    image = get_image(blind, scene.image.id)
    assert (image.name, image.case) == (f"Image {image.content_hash[:8]}", None)
    assert not image_ids(blind, ImageFilter("CIN3")) + image_ids(blind, ImageFilter("picture"))
    assert image_ids(seen_by(workspace, "lead"), ImageFilter(image.name)) == [image.id]
    with blind.database.read() as session:
        assert not session.scalars(select(StoredPrediction)).all()
    with pytest.raises(MissingError):
        showing(scene)
    orders = [image_ids(seen_by(workspace, name)) for name in ("A", "B", "lead")]
    assert len(set(map(tuple, orders))) == 3
    assert sorted(orders[0]) == orders[2]
    assert image_ids(blind, ImageFilter(order=Order.NAME)) == orders[0]


def test_a_hidden_prediction_stays_hidden_once_a_colleague_has_approved_it(workspace):
    scene = picture_scene(workspace)
    send(scene, Approve(), DAB)
    hide_prediction(workspace, "reviewer-b", True)
    hidden = showing(scene, reviewer="reviewer-b", prediction_id=None)
    assert not hidden.desk.other_drafts() + versions(hidden.workspace, scene.image.id)
    send(hidden, DAB)
    assert not drawn(hidden, SURE).any()
    with pytest.raises(Question, match="reviewer-a approved version 1") as asked:
        send(hidden, Approve())
    send(hidden, Approve(**asked.value.answers[0].changes))
    assert [version.origin for version in versions(workspace, scene.image.id)] == ["blank", "prediction"]
