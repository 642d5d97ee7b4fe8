import numpy as np
import pytest

from epith_core.geometry import Box
from epith_core.grading.grades import Grade
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNREVIEWED, label_bits
from epith_core.masks.raster import Raster
from epith_core.masks.voting import majority_mask
from epith_core.store.tables import Reading
from epith_core.workspace.images.library import get_image, list_images
from epith_core.workspace.readings.study import Study, save_study
from epith_core.workspace.readings.truth import truth_mask, versions
from epith_core.workspace.report import metrics_table
from epith_core.workspace.review.approving import Approve, Withdraw
from epith_core.workspace.review.commands import Question
from epith_core.workspace.review.gestures import Brush, Reject
from epith_core.workspace.review.judgements import GiveGrade
from epith_core.workspace.review.restarts import Restore
from epith_core.workspace.review.stream import apply_command
from epith_core.workspace.training.request import training_data
from tests.review.scenes import SURE, UNSURE, boxes, envelope, picture_scene, send, showing

WITHOUT_UNSURE = Reject((210, 50))


@pytest.fixture
def scenes(workspace):
    save_study(workspace, Study(independent=True, leads=("lead",)))
    scene = picture_scene(workspace, "A")
    return scene, showing(scene, reviewer="B"), showing(scene, reviewer="lead", consensus=True)


def verdict(workspace):
    [listed] = list_images(workspace)
    is_scored, trains = metrics_table(workspace).dice.notna().item(), bool(training_data(workspace).train)
    assert is_scored == trains == (listed.image.truth_version_id is not None)
    return listed.status, listed.image.grade, is_scored


def test_the_majority_counts_only_those_who_know_a_pixel_and_a_tie_is_unknown():
    yes, no, ignored, unseen = EPITHELIUM, 0, IGNORED | EPITHELIUM, UNREVIEWED
    cin1, cin3 = (EPITHELIUM | label_bits(label) for label in (Label.CIN1, Label.CIN3))
    votes = [
        (cin1, cin3, cin3, cin3),
        (cin1, cin3, yes, yes),
        (cin1, cin3 | IGNORED, yes, cin1),
        (cin1, no, no, no),
        (yes, yes, no, yes),
        (yes, no, no, no),
        (yes, no, ignored, IGNORED),
        (yes, unseen, unseen, yes),
        (no, ignored, ignored, no),
        (ignored, unseen, unseen, IGNORED),
        (unseen, unseen, unseen, UNREVIEWED),
    ]
    *masks, expected = (np.array([column], np.uint8) for column in zip(*votes, strict=True))
    assert np.array_equal(majority_mask([Raster.from_array(mask) for mask in masks]).read(), expected)


@pytest.mark.parametrize("difference", [[WITHOUT_UNSURE, Approve()], [GiveGrade(Grade.CIN3, Grade.CIN1)]])
def test_a_lone_reading_is_the_truth_and_readings_that_differ_neither_train_nor_score(workspace, scenes, difference):
    first, second, _ = scenes
    for scene in (first, second):
        send(scene, GiveGrade(Grade.CIN1), Approve())
        assert verdict(workspace) == ("approved", "CIN1", True)
    send(second, *difference)
    assert verdict(workspace) == ("disputed", None, False)


def test_a_consensus_is_the_truth_records_its_sources_and_changes_no_reading(workspace, scenes):
    first, second, lead = scenes
    send(first, GiveGrade(Grade.CIN1), Approve())
    send(second, GiveGrade(Grade.CIN2), WITHOUT_UNSURE, Approve())
    with workspace.database.read() as session:
        readings = session.execute(Reading.__table__.select()).all()
    with pytest.raises(Question, match="grades differ") as asked:
        send(lead, Approve())
    assert [answer.label for answer in asked.value.answers] == ["Approve as CIN1", "Approve as CIN2"]
    approval = envelope(lead, Approve(grade=Grade.CIN2))
    apply_command(workspace, approval)
    assert verdict(workspace) == ("approved", "CIN2", True)
    truth = truth_mask(workspace, get_image(workspace, lead.image.id)).read()
    assert np.array_equal(truth & 3, boxes(SURE) * EPITHELIUM + boxes(UNSURE) * IGNORED)
    consensus, of_second, _ = versions(workspace, lead.image.id)
    assert consensus.sources == {"started_from": "the majority", "readings": {"A": 1, "B": 2}}
    assert metrics_table(workspace).truth_from_prediction.item()

    send(lead, Withdraw(approval.id))
    assert verdict(workspace) == ("disputed", None, False)
    send(lead, Restore(of_second.id), Brush([(160, 180)], 12), Approve())
    assert versions(workspace, lead.image.id)[0].sources["started_from"] == "the reading of B"
    with workspace.database.read() as session:
        assert session.execute(Reading.__table__.select()).all() == readings

    send(first, Brush([(20, 200)], 9), GiveGrade(Grade.CIN3, Grade.CIN1), Approve())
    assert verdict(workspace) == ("approved", "CIN2", True)
    assert not truth_mask(workspace, get_image(workspace, lead.image.id)).read(Box(15, 195, 25, 205)).any()


def test_a_leads_own_reading_stands_beside_the_others_and_is_not_blind(workspace, scenes):
    first, _, lead = scenes
    send(first, Approve())
    send(lead, Brush([(20, 200)], 9))
    send(showing(lead, consensus=False), WITHOUT_UNSURE, Approve())
    assert verdict(workspace)[0] == "disputed"
    assert [(each.author, each.blind, each.epithelium_pixels) for each in versions(workspace, lead.image.id)] == [
        ("lead", False, SURE.size.area),
        ("A", True, SURE.size.area + UNSURE.size.area),
    ]
    assert lead.desk.state().can_undo


def test_working_together_again_an_approval_replaces_disputed_readings_only_after_a_question(workspace, scenes):
    first, second, _ = scenes
    send(first, Approve())
    send(second, WITHOUT_UNSURE, Approve())
    save_study(workspace, Study())
    third = showing(first, reviewer="C")
    with pytest.raises(Question, match="readers disagree") as asked:
        send(third, Approve())
    send(third, Approve(**asked.value.answers[0].changes))
    assert verdict(workspace) == ("approved", None, True)
