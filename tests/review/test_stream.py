"""Commands are applied once, whole, and only on what their reader saw."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
from msgspec import structs

from epith_core.errors import InputError
from epith_core.geometry import Box
from epith_core.grading.grades import Grade
from epith_core.grading.rulings import RulingKind
from epith_core.ui.viewer.messages import decode
from epith_core.workspace.grading.measuring import outlined
from epith_core.workspace.images.library import get_image
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.truth import versions
from epith_core.workspace.review.approving import Approve, Withdraw
from epith_core.workspace.review.commands import Question
from epith_core.workspace.review.gestures import Brush, Reject, Reviewed, Undo
from epith_core.workspace.review.judgements import GiveGrade, Rule, WriteNote
from epith_core.workspace.review.lessons import Teach
from epith_core.workspace.review.restarts import Begin, StartFromNothing
from epith_core.workspace.review.stream import Envelope, apply_command
from tests.review.scenes import (
    SURE,
    UNSURE,
    boxes,
    corners,
    distances,
    drawn,
    envelope,
    picture_scene,
    send,
    showing,
    slide_scene,
)

DAB, DABBED = Brush([(160, 180)], 12), distances((160, 180), Box(0, 0, 320, 240)) <= 12


@pytest.fixture
def scene(workspace):
    return picture_scene(workspace)


def asked(scene, command, text):
    with pytest.raises(Question, match=text) as question:
        send(scene, command)
    return question.value


def answered(command, answer):
    return msgspec.convert(msgspec.to_builtins(command) | answer.changes, type(command))


def test_a_command_that_is_sent_again_does_nothing_even_after_its_undo_or_from_two_tabs(workspace, scene):
    dab, grade = envelope(scene, DAB), envelope(scene, GiveGrade(Grade.CIN1))
    with ThreadPoolExecutor(4) as tabs:
        receipts = list(tabs.map(lambda sent: apply_command(workspace, sent), [dab, dab, dab, grade, grade]))
    assert len({receipt.after for receipt in receipts[:3]}) == 1
    send(scene, Undo(), GiveGrade(Grade.CIN2, replaces=Grade.CIN1))
    for sent in (dab, grade):
        apply_command(workspace, sent)
    assert np.array_equal(drawn(scene), boxes(SURE, UNSURE))
    assert [entry.grade for entry in grade_history(workspace, scene.image.id)] == ["CIN2", "CIN1"]


def test_commands_given_during_an_outage_follow_one_another_and_none_outlives_a_refused_one(workspace, scene):
    dab = envelope(scene, DAB)
    approval = envelope(scene, Approve(), after=dab.id)
    with pytest.raises(Question, match="An earlier change of yours"):
        apply_command(workspace, approval)
    for sent in (dab, approval):
        apply_command(workspace, sent)
    [version] = versions(workspace, scene.image.id)
    assert version.epithelium_pixels == (boxes(SURE, UNSURE) | DABBED).sum()


def test_nothing_is_stored_on_an_outline_that_has_changed_since_it_was_shown(workspace, scene):
    late = [envelope(scene, command) for command in (DAB, Approve(), StartFromNothing())]
    send(showing(scene, reviewer="reviewer-b"), Reject((210, 50)), Approve())
    for sent in late:
        with pytest.raises(Question, match="reviewer-b approved version 1"):
            apply_command(workspace, sent)
    assert not scene.desk.state().can_undo
    assert len(versions(workspace, scene.image.id)) == 1


def test_an_approval_that_ends_in_a_question_leaves_nothing_behind(workspace):
    scene = slide_scene(workspace)
    send(scene, DAB)
    send(showing(scene, reviewer="reviewer-b"), Reviewed(corners(0, 0, 300, 300)), Approve())
    revision, command = scene.desk.state().revision, Approve()
    for text in ("No region is marked", "reviewer-b approved version 1"):
        command = answered(command, asked(scene, command, text).answers[0])
        assert scene.desk.state().revision == revision
    send(scene, command)
    assert versions(workspace, scene.image.id)[0].known_pixels == scene.image.mask_size.area


def test_corrections_that_would_not_count_are_asked_about_once(workspace):
    scene = slide_scene(workspace)
    send(scene, Reviewed(corners(0, 0, 300, 300)), Brush([(5000, 5000)], 20))
    send(scene, answered(Approve(), asked(scene, Approve(), "outside the reviewed regions").answers[0]))
    send(scene, Approve())
    [version] = versions(workspace, scene.image.id)
    assert (version.known_pixels, version.epithelium_pixels) == (150 * 150, SURE.size.area)


def test_settling_one_doubt_does_not_settle_the_next(workspace, scene):
    send(scene, Teach([(20, 20)], 5))
    hidden, command = showing(scene, prediction_id=None), Approve()
    for text in ("teaching strokes are not in the outline", "Nothing is outlined"):
        command = answered(command, asked(hidden, command, text).answers[0])
    send(hidden, command)
    [version] = versions(workspace, scene.image.id)
    assert (version.origin, version.epithelium_pixels) == ("blank", 0)


@pytest.mark.parametrize("on_arrival", [[Begin()], []])
def test_strokes_drawn_while_the_image_is_outlined_become_corrections_to_that_outline(workspace, scene, on_arrival):
    waiting = showing(scene, prediction_id=None, outlining=True)
    assert not asked(waiting, Approve(), "had not finished").answers
    send(waiting, DAB, Brush([(240, 70)], 60, erase=True))
    asked(waiting, Approve(), "had not finished")
    send(scene, *on_arrival, Approve())
    assert np.array_equal(drawn(scene), boxes(SURE) | DABBED)
    [version] = versions(workspace, scene.image.id)
    assert (version.origin, version.changed_pixels) == ("prediction", DABBED.sum() + UNSURE.size.area)


def test_a_reader_who_goes_on_with_the_prediction_hidden_keeps_her_own_outline(scene):
    send(showing(scene, prediction_id=None, outlining=True), DAB)
    send(showing(scene, prediction_id=None), DAB)
    send(scene, Begin())
    assert np.array_equal(drawn(scene), DABBED)


def test_taking_back_the_approval_of_a_bare_prediction_leaves_no_draft_and_no_truth(workspace, scene):
    approval = envelope(scene, Approve())
    apply_command(workspace, approval)
    unchanged = envelope(scene, Approve())
    apply_command(workspace, unchanged)
    send(scene, Withdraw(unchanged.id))
    assert get_image(workspace, scene.image.id).truth_version_id is not None
    send(scene, Withdraw(approval.id))
    assert (get_image(workspace, scene.image.id).truth_version_id, scene.desk.state().origin) == (None, None)
    send(showing(scene, threshold=0.8), Approve())
    assert np.array_equal(drawn(scene), boxes(SURE))


def test_nobody_takes_back_a_colleagues_approval(workspace, scene):
    approval = envelope(scene, Approve())
    apply_command(workspace, approval)
    asked(showing(scene, reviewer="reviewer-b"), Withdraw(approval.id), "not taken back")
    assert get_image(workspace, scene.image.id).truth_version_id is not None


def test_everyones_grade_and_note_are_kept_and_overruling_a_grade_asks_first(workspace, scene):
    send(showing(scene, reviewer="reviewer-b"), GiveGrade(Grade.CIN3), WriteNote("theirs"))
    send(scene, WriteNote("mine"), WriteNote("mine, typed on", replaces="mine", continues=True))
    send(showing(scene, reviewer="reviewer-c"), GiveGrade(Grade.CIN3, replaces=Grade.CIN3))
    command = GiveGrade(Grade.CIN1, replaces=Grade.CIN3)
    send(scene, answered(command, asked(scene, command, "reviewer-c graded this image CIN3").answers[0]))
    assert [(entry.reviewer[-1], entry.grade, entry.note) for entry in grade_history(workspace, scene.image.id)] == [
        ("a", "CIN1", "mine, typed on"),
        ("c", "CIN3", ""),
        ("a", None, "mine, typed on"),
        ("b", "CIN3", "theirs"),
        ("b", "CIN3", ""),
    ]
    image = get_image(workspace, scene.image.id)
    assert (image.grade, image.note) == ("CIN1", "reviewer-b: theirs | reviewer-a: mine, typed on")
    send(scene, GiveGrade(None, replaces=Grade.CIN1))
    assert get_image(workspace, scene.image.id).grade == "CIN3"


def test_a_grade_or_note_from_another_tab_is_replaced_only_after_a_question(workspace, scene):
    send(scene, GiveGrade(Grade.CIN3), WriteNote("earlier"))
    for command, text in ((GiveGrade(Grade.CIN1), "graded this image CIN3"), (WriteNote("later"), "earlier")):
        send(scene, answered(command, asked(scene, command, text).answers[0]))
    image = get_image(workspace, scene.image.id)
    assert (image.grade, image.note) == ("CIN1", "later")


def test_a_piece_is_ruled_on_only_as_it_was_measured_on_screen(workspace, scene):
    key = outlined(workspace, scene.image).key.hex()
    asked(scene, Rule(key, RulingKind.EXCLUDE_PIECE, 9, (80, 70)), "no such piece")
    send(scene, Reject((240, 70)), Approve())
    asked(scene, Rule(key, RulingKind.EXCLUDE_PIECE, 1, (80, 70)), "measured anew")


RECTANGLE = {"type": "Rect", "erases": False, "left": 0, "top": 0, "width": 9, "height": 9}
PATH = RECTANGLE | {"type": "Path", "originX": "left", "originY": "top"}


@pytest.mark.parametrize(
    "command",
    [
        {"kind": "laser"},
        {"kind": "brush", "points": [], "radius": 5},
        {"kind": "brush", "points": [[1, "2"]], "radius": 5},
        {"kind": "brush", "points": [[1, 1e300]], "radius": 5},
        {"kind": "brush", "points": [[1, float("nan")]], "radius": 5},
        {"kind": "brush", "points": [[1, 2]], "radius": -5},
        {"kind": "reviewed", "corners": [[9, 9], [0, 0]]},
        {"kind": "grade", "grade": "CIN4"},
        {"kind": "note", "note": "x" * 2001},
        {"kind": "note", "note": "\0"},
        {"kind": "restore", "version_id": 10**30},
        {"kind": "shapes", "sheet": "s", "frame": [1, 0, 0, 1, 0, 0], "shapes": [RECTANGLE]},
        {"kind": "shapes", "sheet": "s", "frame": [1, 0, 0, 1, 0, 0], "shapes": [PATH | {"path": [["Q", 1, 2, 3, 4]]}]},
    ],
)
def test_a_malformed_command_is_refused(command):
    sent = {"id": "one", "shown": {"image_id": 1, "content_hash": "0", "reviewer": "reviewer-a"}}
    assert decode(msgspec.json.encode(sent | {"command": {"kind": "undo"}}), Envelope).command == Undo()
    with pytest.raises(InputError, match="cannot use"):
        decode(msgspec.json.encode(sent | {"command": command}), Envelope)


def test_an_edit_that_names_no_revision_is_not_applied(workspace, scene):
    with pytest.raises(Question):
        apply_command(workspace, structs.replace(envelope(scene, DAB), revision=None))
    assert scene.desk.state().origin is None
