from playwright.sync_api import expect

from epith_core.grading.grades import Grade
from epith_core.masks.labels import Label
from epith_core.masks.mask import label_areas
from epith_core.scale import Scale
from epith_core.workspace.grading.grader import train_grader
from epith_core.workspace.grading.measuring import outlined
from epith_core.workspace.grading.pieces import ruled_pieces
from epith_core.workspace.images.library import add_image, examine, get_image
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import predict_image
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.grade_log import grade_history
from tests.grading.library import add_graded_cases, add_strip
from tests.grading.strips import Strip


def test_a_reviewer_sees_the_suggestion_rules_on_a_strip_and_labels_it(review, page, lab):
    add_graded_cases(lab, 20)
    train_grader(lab)
    image = add_strip(lab, Strip(thickness=110, grade=Grade.CIN3), "new.png")
    (piece,) = ruled_pieces(lab, outlined(lab, image))

    review.open(image.id)
    page.get_by_role("radio", name="Measure").click()
    expect(page.get_by_text("Suggested: CIN3")).to_contain_text("10 CIN3")
    expect(page.get_by_text("110 µm thick")).to_contain_text("in 10 segments")
    review.idle()
    assert get_image(lab, image.id).grade is None

    review.stroke(piece.segments[3].point_at(0.7))
    expect(page.get_by_text("110 µm thick")).to_contain_text("in 9 segments")
    review.button("Flip base").click()
    expect(page.get_by_text("A reviewer chose the base")).to_be_visible()
    review.idle()
    review.button("CIN2").click()
    expect(review.button("CIN2")).to_have_attribute("aria-pressed", "true")
    review.ready()
    assert [(each.grade, each.suggestion_shown) for each in grade_history(lab, image.id)] == [(Grade.CIN2, Grade.CIN3)]
    (ruled,) = ruled_pieces(lab, outlined(lab, image))
    assert [segment.number for segment in ruled.counted] == [1, 2, 3, *range(5, 11)]
    assert ruled.segments[0].point_at(0) == piece.segments[0].point_at(1)

    review.button("Take the stretches as labels").click()
    expect(page.get_by_text("Graded CIN2, but its worst label is CIN3.")).to_be_visible()
    review.ready().press("Shift+N")
    review.stroke((20, 170), (100, 190), (160, 180))
    expect(page.get_by_label("Legend")).to_contain_text("NormalCIN3")
    areas = label_areas(Desk(lab, image.id, "reviewer-a").working_mask())
    assert set(areas) == {Label.NORMAL, Label.CIN3} and 150 < areas[Label.NORMAL] / 110 < 170


def test_the_predicted_kinds_are_labels_only_once_the_reviewer_takes_them(review, page, lab, data):
    picture = examine(lab, data / "colon-glas/train/images/train_20.jpg", scale=Scale(0.62))
    image = add_image(lab, picture, author="reviewer-a", batch="")
    predict_image(lab, current_model(lab), image.id)
    review.open(image.id)
    expect(page.get_by_label("Legend")).to_have_text("Predicted squamousPredicted glandularTake as labels")
    review.button("Take as labels").click()
    expect(page.get_by_label("Legend")).to_contain_text("GlandularPredicted")
    review.ready()
    areas = label_areas(Desk(lab, image.id, "reviewer-a").working_mask())
    assert None not in areas and max(areas, key=areas.get) == Label.GLANDULAR
