import numpy as np
import pytest

from epith_core.errors import MissingError
from epith_core.geometry import Box
from epith_core.masks.mask import IGNORED, PAINTED, UNREVIEWED
from epith_core.masks.metrics import confusion
from epith_core.workspace.review.fabric import FabricObject
from epith_core.workspace.review.gestures import Accept, Brush, Ignore, Reject, Reviewed, Shapes, Tidy, Undo
from epith_core.workspace.review.running_score import RunningScore
from tests.review.scenes import (
    SURE,
    UNSURE,
    boxes,
    corners,
    distances,
    drawn,
    picture_scene,
    send,
    showing,
    slide_scene,
)

DAB, DABBED = Brush([(160, 180)], 12), distances((160, 180), Box(0, 0, 320, 240)) <= 12


def test_the_first_stroke_starts_from_the_prediction_at_the_threshold_on_screen(workspace):
    scene = showing(picture_scene(workspace), threshold=0.8)
    assert send(scene, DAB).changed == Box(0, 0, 320, 240)
    assert np.array_equal(drawn(scene), boxes(SURE) | DABBED)
    assert np.array_equal(scene.desk.working_mask().read() & PAINTED > 0, DABBED)
    assert scene.desk.state().origin.kind == "prediction"


def test_with_the_prediction_hidden_the_first_stroke_starts_from_nothing(workspace):
    scene = showing(picture_scene(workspace), prediction_id=None)
    assert send(scene, DAB).changed == Box(148, 168, 172, 192)
    assert scene.desk.state().origin.kind == "blank"
    assert np.array_equal(drawn(scene), DABBED)


def test_the_first_stroke_leaves_an_imported_truth_beneath_it(workspace):
    scene = picture_scene(workspace, with_truth=True)
    imported = drawn(scene)
    send(scene, DAB)
    assert np.array_equal(drawn(scene), imported | DABBED)


def test_accepting_an_object_takes_just_that_one_and_says_where_it_came_from(workspace):
    scene = picture_scene(workspace, with_truth=True)
    before = drawn(scene)
    for point, origin in (((5, 5), "imported"), ((210, 50), "prediction")):
        send(scene, Accept(point))
        assert scene.desk.state().origin.kind == origin
    assert np.array_equal(drawn(scene), before | boxes(UNSURE))


def test_rejecting_an_object_leaves_the_rest_of_the_prediction(workspace):
    scene = picture_scene(workspace)
    send(scene, Reject((210, 50)))
    assert np.array_equal(drawn(scene), boxes(SURE))


def test_ignoring_can_be_taken_back_and_leaves_the_outlines(workspace):
    scene = picture_scene(workspace)
    send(scene, Ignore([(160, 180)], 12))
    assert np.array_equal(scene.desk.working_mask().read() & IGNORED > 0, DABBED)
    send(scene, Ignore([(160, 120)], 500, erase=True))
    assert np.array_equal(scene.desk.working_mask().read(), boxes(SURE, UNSURE))


def test_a_scene_from_another_workspace_or_image_is_refused(workspace):
    scene, other = picture_scene(workspace), picture_scene(workspace)
    for changes in ({"content_hash": "0" * 64}, {"prediction_id": other.prediction.id}, {"prediction_id": 10**30}):
        with pytest.raises(MissingError):
            showing(scene, **changes)


def test_on_a_slide_lengths_and_areas_are_in_image_pixels(workspace):
    scene, corner, view = slide_scene(workspace), Box(0, 0, 320, 240), corners(0, 0, 300, 300)
    send(scene, Tidy(view, SURE.size.area * 4 - 1, erase=True), Brush([(320, 360)], 24))
    assert np.array_equal(drawn(scene, corner), boxes(SURE, UNSURE) | DABBED)
    send(scene, Tidy(view, SURE.size.area * 4, erase=True))
    assert np.array_equal(drawn(scene, corner), boxes(UNSURE) | DABBED)


def test_on_a_turned_view_only_what_is_in_it_is_tidied_or_marked(workspace):
    scene, diamond = picture_scene(workspace), ((80, -30), (180, 70), (80, 170), (-20, 70))
    send(scene, Tidy(((160, -50), (290, 80), (160, 210), (30, 80)), 10_000, erase=True))
    assert np.array_equal(drawn(scene), boxes(SURE, UNSURE))
    send(scene, Tidy(diamond, 10_000, erase=True), Reviewed(diamond, erase=True))
    assert np.array_equal(drawn(scene), boxes(UNSURE))
    rows, columns = np.mgrid[:240, :320] + 0.5
    reach, unmarked = abs(columns - 80) + abs(rows - 70), scene.desk.working_mask().read() & UNREVIEWED > 0
    assert unmarked[reach < 100].all() and not unmarked[reach > 100].any()


def test_a_shape_that_is_moved_gives_back_what_it_covered_but_not_what_came_before_its_sheet(workspace):
    def rectangle(box, erases=False):
        return FabricObject("Rect", erases, *(edge / 2 for edge in (*box[:2], *box.size)), "left", "top")

    scene, frame = picture_scene(workspace), (2, 0, 0, 2, 0, 0)
    earlier, kept, over, beside = (
        Box(0, 200, 60, 220),
        Box(130, 0, 150, 20),
        Box(20, 60, 80, 230),
        Box(100, 60, 160, 230),
    )
    send(scene, Shapes("one", frame, [rectangle(earlier)]), Shapes("two", frame, [rectangle(kept)]))
    send(scene, Shapes("two", frame, [rectangle(over, erases=True)]))
    assert np.array_equal(drawn(scene), boxes(SURE, UNSURE, earlier, kept) & ~boxes(over))
    before, after = ([rectangle(kept), rectangle(box, erases=True)] for box in (over, beside))
    send(scene, Shapes("two", frame, after, replaces=before))
    assert np.array_equal(drawn(scene), boxes(SURE, UNSURE, earlier, kept) & ~boxes(beside))


def test_scores_kept_up_stroke_by_stroke_equal_a_full_count(workspace):
    scene, score = slide_scene(workspace), RunningScore()
    gestures = [
        Reviewed(corners(0, 0, 3000, 1500)),
        Brush([(100, 100), (2500, 1400)], 30),
        Brush([(450, 150)], 40, erase=True),
        Reviewed(corners(0, 0, 1024, 1024), erase=True),
        Undo(),
    ]
    for gesture in gestures:
        send(scene, gesture)
        predicted, mask = scene.predicted(), scene.desk.working_mask()
        assert score.count(predicted, mask) == confusion(predicted, mask)
