from dataclasses import replace

import numpy as np
import pytest

from epith_core.grading.grades import Grade
from epith_core.grading.suggestions import Stretch
from epith_core.masks.labels import Label
from epith_core.masks.mask import label_areas, label_codes
from epith_core.workspace.agreement.comparison import Comparison
from epith_core.workspace.agreement.figures import Figures
from epith_core.workspace.grading.measuring import outlined
from epith_core.workspace.images.library import get_image
from epith_core.workspace.readings.study import Study, save_study
from epith_core.workspace.review.approving import Approve
from epith_core.workspace.review.commands import Question
from epith_core.workspace.review.gestures import Brush, Reject, Undo
from epith_core.workspace.review.image_state import OutlineState
from epith_core.workspace.review.judgements import GiveGrade
from epith_core.workspace.review.labelling import AcceptStretches, LabelPiece, LabelPixels, LabelStretch
from epith_core.workspace.review.scene import Scene, Shown
from tests.grading.library import add_strip, pieces_of
from tests.grading.strips import Strip
from tests.review.scenes import SURE, UNSURE, boxes, drawn, picture_scene, send, slide_scene


def areas(scene):
    return label_areas(scene.desk.working_mask())


def grade_of(scene):
    return get_image(scene.workspace.unblinded, scene.image.id).grade


def test_labelling_moves_no_outline_and_can_be_undone(workspace):
    scene = picture_scene(workspace)
    send(scene, LabelPiece((240, 70), Label.GLANDULAR), LabelPixels([(40, 0), (40, 200)], 10, label=Label.CIN1))
    assert areas(scene) == {None: 4200, Label.GLANDULAR: 4800, Label.CIN1: 600}
    assert np.array_equal(drawn(scene), boxes(SURE, UNSURE))
    send(scene, LabelPiece((240, 70), None), Undo(), Undo())
    assert areas(scene) == {None: 4800, Label.GLANDULAR: 4800}


def test_on_a_slide_a_label_shows_at_once_but_counts_only_where_reviewed(workspace):
    scene = slide_scene(workspace)
    send(scene, LabelStretch([(100, 140), (220, 140)], 10, Label.CIN2))
    state = OutlineState.of(scene.desk, scene.image)
    assert (state.labels, state.grade) == ([Label.CIN2], None)


def test_epithelium_added_to_a_label_takes_it_and_a_new_piece_has_none(workspace):
    scene = picture_scene(workspace)
    send(scene, LabelPiece((80, 70), Label.CIN3), Brush([(80, 90), (80, 200)], 8))
    joined = areas(scene)
    assert joined[None] == UNSURE.size.area and joined[Label.CIN3] > SURE.size.area + 1500
    send(scene, Brush([(160, 200)], 8))
    assert areas(scene)[Label.CIN3] == joined[Label.CIN3]


def test_an_image_has_its_worst_label_unless_a_grade_is_set_and_an_erased_one_does_not_count(workspace):
    scene = picture_scene(workspace)
    send(scene, LabelPiece((80, 70), Label.CIN1), LabelPiece((240, 70), Label.CARCINOMA))
    assert grade_of(scene) is None
    for commands, grade in (
        ([Approve()], Grade.CARCINOMA),
        ([GiveGrade(Grade.CIN2)], Grade.CIN2),
        ([GiveGrade(None, replaces=Grade.CIN2)], Grade.CARCINOMA),
        ([Reject((240, 70)), Approve()], Grade.CIN1),
    ):
        send(scene, *commands)
        assert grade_of(scene) == grade


def test_a_grade_set_by_one_reader_disputes_the_labels_of_another(workspace):
    save_study(workspace, Study(independent=True, leads=("lead",)))
    first = picture_scene(workspace)
    second = Scene.of(workspace, Shown(first.image.id, first.image.content_hash, "reviewer-b", first.prediction.id))
    for scene in (first, second):
        send(scene, LabelPiece((80, 70), Label.CIN2), Approve())
    assert grade_of(first) == Grade.CIN2
    send(second, GiveGrade(Grade.CIN3))
    assert get_image(workspace, first.image.id).disputed
    assert [scene.again().image.grade for scene in (first, second)] == [Grade.CIN2, Grade.CIN3]


def test_readers_agree_on_each_grade_pixel_by_pixel(workspace):
    save_study(workspace, Study(independent=True, leads=("lead",)))
    first = picture_scene(workspace)
    second, third = (Scene.of(workspace, replace(first.shown, reviewer=f"reviewer-{name}")) for name in "bc")
    send(first, LabelPiece((80, 70), Label.CIN1), LabelPiece((240, 70), Label.CIN3), Approve())
    send(second, LabelPiece((80, 70), Label.CIN1), LabelPixels([(100, 0), (100, 200)], 20, label=Label.CIN2), Approve())
    send(third, Approve())
    labelled, *with_third = Figures.of(Comparison.of(workspace)).table().head(3).itertuples()
    assert (labelled.dice, labelled.cin1_dice, labelled.cin2_dice, labelled.cin3_dice) == (1, 2 / 3, 0, 0)
    assert [labelled.normal_dice_images, *(row.cin1_dice_images for row in with_third)] == [0, 0, 0]


def test_accepted_stretches_cover_the_strip_and_spare_what_the_reader_has_graded(workspace):
    image = add_strip(workspace, Strip(thickness=80, length=380, ridges=30, round_ends=True))
    scene, key = (
        Scene.of(workspace, Shown(image.id, image.content_hash, "reviewer-a")),
        outlined(workspace, image).key.hex(),
    )
    send(scene, LabelPixels([(100, 180)], 10, label=Label.CIN1))
    own = areas(scene)[Label.CIN1]
    send(scene, AcceptStretches(key, [Stretch(1, 1, 7, Grade.NORMAL), Stretch(1, 8, 10, Grade.CIN3)]))
    found = areas(scene)
    assert set(found) == {Label.NORMAL, Label.CIN1, Label.CIN3} and found[Label.CIN1] == own
    columns = np.nonzero(label_codes(scene.desk.working_mask().read()) == Label.CIN3.code)[1]
    assert columns.min() == pytest.approx(pieces_of(workspace, image)[0].segments[7].axis[0, 0], abs=6)
    with pytest.raises(Question, match="no such stretch"):
        send(scene, AcceptStretches(key, [Stretch(1, 1, 11, Grade.NORMAL)]))
