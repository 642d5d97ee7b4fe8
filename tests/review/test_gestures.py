from dataclasses import replace

import numpy as np
import pytest

from epith_core.errors import MissingError
from epith_core.geometry import Box
from epith_core.masks.mask import IGNORED, PAINTED
from epith_core.masks.metrics import confusion
from epith_core.workspace.review.agreement import Agreement
from epith_core.workspace.review.approving import Doubt, approve, doubt_about, mark_all_reviewed
from epith_core.workspace.review.gestures import Accept, Brush, Ignore, Reject, Reviewed, Tidy, Undo
from epith_core.workspace.review.scene import Scene
from tests.review.scenes import SURE, UNSURE, boxes, distances, drawn, picture_scene, slide_scene

DAB = distances((160, 180), Box(0, 0, 320, 240)) <= 12


def dab(gesture_id="dab"):
    return Brush([(160, 180)], 12, id=gesture_id)


def showing(scene, **changes):
    return Scene.of(scene.workspace, replace(scene.shown, **changes))


def test_the_first_stroke_starts_from_the_prediction_at_the_threshold_on_screen(workspace):
    scene = showing(picture_scene(workspace), threshold=0.8)
    state = dab().perform(scene)
    assert np.array_equal(drawn(scene), boxes(SURE) | DAB)
    assert np.array_equal(scene.desk.working_mask().read() & PAINTED > 0, DAB)
    assert (state.origin.kind, state.changed) == ("prediction", Box(0, 0, 320, 240))


def test_with_the_prediction_hidden_the_first_stroke_starts_from_nothing(workspace):
    scene = showing(picture_scene(workspace), prediction_id=None)
    state = dab().perform(scene)
    assert (state.origin.kind, state.changed) == ("blank", Box(148, 168, 172, 192))
    assert np.array_equal(drawn(scene), DAB)


def test_a_stroke_that_is_sent_again_after_its_undo_does_nothing(workspace):
    scene = picture_scene(workspace)
    for gesture in (dab(), Undo(id="first"), Undo(id="second"), dab()):
        gesture.perform(scene)
    assert not drawn(scene).any()


def test_accepting_an_object_takes_just_that_one_and_says_where_it_came_from(workspace):
    scene = picture_scene(workspace, with_truth=True)
    before = drawn(scene)
    assert Accept((5, 5), id="beside").perform(scene).origin.kind == "imported"
    assert Accept((210, 50), id="on").perform(scene).origin.kind == "prediction"
    assert np.array_equal(drawn(scene), before | boxes(UNSURE))


def test_rejecting_an_object_leaves_the_rest_of_the_prediction(workspace):
    scene = picture_scene(workspace)
    Reject((210, 50), id="reject").perform(scene)
    assert np.array_equal(drawn(scene), boxes(SURE))


def test_ignoring_can_be_taken_back_and_leaves_the_outlines(workspace):
    scene = picture_scene(workspace)
    Ignore([(160, 180)], 12, id="paint").perform(scene)
    assert np.array_equal(scene.desk.working_mask().read() & IGNORED > 0, DAB)
    Ignore([(160, 120)], 500, erase=True, id="unpaint").perform(scene)
    assert np.array_equal(scene.desk.working_mask().read(), boxes(SURE, UNSURE))


def test_a_scene_from_another_workspace_or_image_is_refused(workspace):
    scene, other = picture_scene(workspace), picture_scene(workspace)
    for changes in ({"content_hash": "0" * 64}, {"prediction_id": other.prediction.id}, {"prediction_id": 10**30}):
        with pytest.raises(MissingError):
            showing(scene, **changes)


def test_on_a_slide_lengths_and_areas_are_in_image_pixels(workspace):
    scene, corner = slide_scene(workspace), Box(0, 0, 320, 240)
    Tidy((0, 0, 300, 300), SURE.size.area * 4 - 1, erase=True, id="too-large").perform(scene)
    Brush([(320, 360)], 24, id="dab").perform(scene)
    assert np.array_equal(drawn(scene, corner), boxes(SURE, UNSURE) | DAB)
    Tidy((0, 0, 300, 300), SURE.size.area * 4, erase=True, id="small-enough").perform(scene)
    assert np.array_equal(drawn(scene, corner), boxes(UNSURE) | DAB)


def test_corrections_that_would_not_count_raise_a_doubt_once(workspace):
    scene = slide_scene(workspace)
    assert doubt_about(scene) is Doubt.NOTHING_REVIEWED
    Reviewed((0, 0, 300, 300), id="region").perform(scene)
    assert doubt_about(scene) is None
    Brush([(5000, 5000)], 20, id="outside").perform(scene)
    assert doubt_about(scene) is Doubt.CORRECTIONS_UNREVIEWED
    version = approve(scene)
    assert (version.known_pixels, version.epithelium_pixels) == (150 * 150, SURE.size.area)
    scene = showing(scene)
    assert doubt_about(scene) is None
    mark_all_reviewed(scene)
    assert approve(scene).known_pixels == scene.image.mask_size.area


def test_approving_with_nothing_on_screen_raises_a_doubt(workspace):
    scene = picture_scene(workspace)
    assert doubt_about(scene) is None
    assert doubt_about(showing(scene, prediction_id=None)) is Doubt.NOTHING_OUTLINED


def test_scores_kept_up_stroke_by_stroke_equal_a_full_count(workspace):
    scene, agreement = slide_scene(workspace), Agreement()
    gestures = [
        Reviewed((0, 0, 3000, 1500), id="region"),
        Brush([(100, 100), (2500, 1400)], 30, id="across"),
        Brush([(450, 150)], 40, erase=True, id="erase"),
        Reviewed((0, 0, 1024, 1024), erase=True, id="unmark"),
        Undo(id="undo"),
    ]
    for gesture in gestures:
        gesture.perform(scene)
        predicted, mask = scene.predicted(), scene.desk.working_mask()
        assert agreement.count(predicted, mask) == confusion(predicted, mask)
