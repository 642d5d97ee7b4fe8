"""Strokes, previews and drafts, in a real workspace."""

from dataclasses import replace

import numpy as np
import pytest

from epith_core.errors import InputError
from epith_core.geometry import Box
from epith_core.masks.mask import EPITHELIUM, PAINTED, count_differences
from epith_core.masks.tools import operations
from epith_core.masks.tools.brush import rectangle
from epith_core.workspace import jobs
from epith_core.workspace.images.library import delete_image
from epith_core.workspace.jobs.lanes import RunningJob, run_next
from epith_core.workspace.predictions.cached import origin_of
from epith_core.workspace.review.commands import Question
from epith_core.workspace.review.lessons import AcceptLesson, DiscardLesson, TakeBackStroke, Teach
from epith_core.workspace.review.scene import Scene
from epith_core.workspace.teaching import lesson_preview as previews
from epith_core.workspace.teaching.job import run_job
from epith_core.workspace.teaching.lesson_preview import Teaching, preview
from epith_core.workspace.teaching.strokes import Strokes
from tests.review.scenes import SURE, UNSURE, boxes, drawn, picture_scene, send, showing, slide_scene

AGAINST_UNSURE = Teach([(215, 70), (265, 70)], 9, erase=True)
KEPT = Box(230, 85, 250, 95)


def teach(scene, stroke=AGAINST_UNSURE, **options):
    if stroke:
        send(scene, stroke)
    return Teaching.of(scene, **{"near_only": False, "carry": False} | options)


def accept(scene, teaching):
    send(scene, AcceptLesson(teaching.stroke_ids, teaching.near_only, bool(teaching.carried)))
    return scene.desk.state()


def paint(scene, box, value):
    scene.begin_draft()
    scene.desk.apply("brush", rectangle(scene.image.mask_size, box, value))


@pytest.fixture
def scene(workspace):
    return picture_scene(workspace)


@pytest.fixture
def large(scene, monkeypatch):
    """A picture that is treated as a slide is."""
    monkeypatch.setattr(previews, "MOST_TILES_AT_ONCE", 0)
    return scene


def test_a_preview_changes_nothing_until_it_is_accepted_as_one_edit(scene):
    teaching = teach(scene)
    assert preview(scene, teaching, scene.image.mask_size.box).patch.chunks
    assert scene.desk.state().origin is None
    accept(scene, teaching)
    assert drawn(scene, UNSURE).mean() < 0.2 < 0.6 < drawn(scene, SURE).mean()
    assert not Strokes.of(scene).pending()
    assert scene.desk.working_mask().read(Box(240, 70, 241, 71)) == PAINTED
    scene.desk.undo()
    assert np.array_equal(drawn(scene), boxes(SURE, UNSURE))


def test_painted_and_ignored_pixels_stay_even_under_a_stroke(scene):
    ignored = Box(210, 45, 220, 75)
    paint(scene, KEPT, operations.ADD)
    paint(scene, ignored, operations.IGNORE)
    accept(scene, teach(scene))
    assert drawn(scene, KEPT).all() and drawn(scene, ignored).all()
    assert drawn(scene, UNSURE).mean() < 0.6


def test_a_taught_truth_is_marked_as_the_models_and_leaves_its_prediction_alone(workspace):
    scene = picture_scene(workspace, with_truth=True)
    assert accept(scene, teach(scene)).origin == origin_of(scene.prediction)
    assert scene.desk.approve().origin_model_hash == scene.prediction.model_hash
    assert np.array_equal(scene.predicted().read() > 0, boxes(SURE, UNSURE))


def test_strokes_are_taken_back_from_the_last_and_belong_to_their_reviewer(scene):
    strokes = Strokes.of(scene)
    send(scene, *[AGAINST_UNSURE] * 3)
    first, second, _ = strokes.pending()
    send(scene, TakeBackStroke())
    assert strokes.pending() == (first, second)
    assert not replace(strokes, reviewer="reviewer-b").pending()
    with pytest.raises(Question, match="Look at its preview again"):
        send(scene, AcceptLesson((first,)))
    send(scene, DiscardLesson())
    assert not strokes.pending()


def test_a_hidden_prediction_cannot_be_taught(scene):
    hidden = showing(scene, prediction_id=None)
    with pytest.raises(InputError, match="Show the prediction"):
        accept(hidden, teach(hidden))


def test_a_job_that_runs_again_after_a_crash_applies_its_lesson_once(workspace, large):
    accept(large, teach(large))
    job = Strokes.of(large).job()
    assert run_next(workspace, "predict")
    large.desk.undo()
    run_job(workspace, RunningJob(workspace, job))
    assert np.array_equal(drawn(large), boxes(SURE, UNSURE))


def test_an_accepted_lesson_is_offered_to_the_batch_until_its_image_is_deleted(workspace, scene):
    following, teaching = picture_scene(workspace), teach(scene)
    assert teach(following, None, carry=True).is_empty
    accept(scene, teaching)
    assert teach(following, None).is_empty
    accept(following, teach(following, None, carry=True))
    assert drawn(following, UNSURE).mean() < 0.6 < drawn(following, SURE).mean()
    delete_image(workspace, scene.image.id)
    assert teach(following, None, carry=True).is_empty


def test_a_large_image_is_finished_by_a_job_that_keeps_what_was_painted_meanwhile(workspace, large):
    accept(large, teach(large))
    assert large.desk.state().origin is None
    paint(large, KEPT, operations.ADD)
    later = teach(large).stroke_ids[-1]
    assert run_next(workspace, "predict")
    assert drawn(large, KEPT).all() and drawn(large, UNSURE).mean() < 0.4
    assert (Strokes.of(large).job(), Strokes.of(large).pending()) == (None, (later,))


def test_the_job_leaves_an_image_alone_once_it_is_approved_or_the_lesson_discarded(workspace, large):
    accept(large, teach(large))
    paint(large, KEPT, operations.ADD)
    large.desk.approve()
    run_next(workspace, "predict")
    assert Strokes.of(large).job().state == jobs.State.FAILED
    accept(Scene.of(workspace, large.shown), teach(large, None))
    Strokes.of(large).take_back(every=True)
    assert not run_next(workspace, "predict")
    assert not large.desk.state().can_undo


def test_a_slide_is_previewed_only_around_the_strokes_when_seen_whole(workspace, monkeypatch):
    monkeypatch.setattr(previews, "MOST_TILES_AT_ONCE", 4)
    scene = slide_scene(workspace)
    teaching = teach(scene, Teach([(430, 140), (530, 140)], 18, erase=True))
    assert preview(scene, teaching, scene.image.mask_size.box).patch.chunks
    assert len(previews.correction_of(scene, teaching).covered) == 1
    accept(scene, replace(teaching, near_only=True))
    assert drawn(scene, UNSURE).mean() < 0.2
    assert count_differences(scene.desk.working_mask(), scene.predicted(), EPITHELIUM) < 2 * UNSURE.size.area
