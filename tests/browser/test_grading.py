import csv

import pytest
from playwright.sync_api import expect

from epith_core.grading.grades import Grade
from epith_core.workspace.grades import grade_history
from epith_core.workspace.grading.measuring import outlined
from epith_core.workspace.grading.pieces import ruled_pieces
from epith_core.workspace.library import get_image
from tests.browser.review_page import ReviewPage
from tests.grading.library import add_graded_cases, add_strip
from tests.grading.strips import Strip


def test_a_reviewer_trains_the_grader_rules_on_a_strip_grades_it_and_exports_it(page, server, served_workspace):
    add_graded_cases(served_workspace, 20)
    image = add_strip(served_workspace, Strip(thickness=110, grade=Grade.CIN3), "new.png")
    (piece,) = ruled_pieces(served_workspace, outlined(served_workspace, image))

    page.goto(f"{server.url}/models")
    page.get_by_role("tab", name="CIN grades").click()
    page.get_by_role("button", name="Train the CIN grader").click()
    expect(page.get_by_text("Suggestions are on")).to_be_visible()

    review = ReviewPage(page, server).open(image.id)
    page.get_by_role("tab", name="Measure").click()
    expect(page.get_by_text("Suggested: CIN3")).to_contain_text("10 CIN3")
    expect(page.get_by_text("110 µm thick")).to_contain_text("in 10 segments")
    review.idle()
    assert get_image(served_workspace, image.id).grade is None

    review.stroke(piece.segments[3].point_at(0.7))
    expect(page.get_by_text("110 µm thick")).to_contain_text("in 9 segments")
    review.button("Flip base").click()
    expect(page.get_by_text("A reviewer chose the base")).to_be_visible()
    review.idle()
    review.button("CIN2").click()
    expect(review.button("CIN2")).to_have_attribute("kind", "primary")
    assert [(each.grade, each.suggestion_shown) for each in grade_history(served_workspace, image.id)] == [
        (Grade.CIN2, Grade.CIN3)
    ]

    page.goto(f"{server.url}/export")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download measurements").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["image"] == "new.png"]
    assert [row["segment"] for row in rows if not row["thickness_um"]] == ["4"]
    assert float(rows[0]["base_y_px"]) == pytest.approx(125, abs=2)
