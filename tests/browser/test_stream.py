"""Review stores what the reader saw, however fast she works and whatever happens to the server."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from epith_core.geometry import Box
from epith_core.workspace.images.library import delete_image, get_image
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.truth import version_mask, versions
from epith_core.workspace.review.approving import Approve
from epith_core.workspace.review.gestures import Reject
from tests.browser.review_page import COMMANDS, ReviewPage
from tests.browser.widgets import choose
from tests.review.scenes import SURE, UNSURE, boxes, drawn, picture_scene, predicted_scene, send, showing, slide_scene
from tests.samples import add_picture

PREDICTED = boxes(SURE, UNSURE)
SPOT = (160, 180)


def stored(*scenes):
    """Each image's grade, and how often it was approved."""
    return [
        (get_image(scene.workspace, scene.image.id).grade, len(versions(scene.workspace, scene.image.id)))
        for scene in scenes
    ]


def press_apart(page, first, second, seconds):
    """The browser is told when each key went down, so a busy machine does not widen the gap."""
    keyboard, start = page.context.new_cdp_session(page), time.time()
    for key, moment in ((first, start), (second, start + seconds)):
        page.wait_for_timeout(max(0, 1000 * (moment - time.time())))
        for kind in ("keyDown", "keyUp"):
            keyboard.send("Input.dispatchKeyEvent", {"type": kind, "key": key, "timestamp": moment})


def test_moving_on_while_a_slides_approval_is_under_way_leaves_the_keys_with_the_image_on_screen(review, lab):
    slide, shown, following = slide_scene(lab), picture_scene(lab), picture_scene(lab)
    review.open(slide.image.id).show(300, 300, 1)
    with lab.database.write():
        review.press("v", "Enter", "n")
        review.seen(shown.image.id)
    review.ready(shown.image.id).press("1", "Enter")
    review.ready(following.image.id)
    assert stored(slide, shown, following) == [(None, 1), ("CIN1", 1), (None, 0)]


def test_a_key_just_after_enter_stores_nothing_on_the_next_picture_and_says_so(review, page, lab):
    scenes = [picture_scene(lab) for _ in range(6)]
    ids = [scene.image.id for scene in scenes]
    review.open(ids[0])
    for key, seconds, image_id in (("3", 0.03, ids[1]), ("Enter", 0.15, ids[2])):
        press_apart(page, "Enter", key, seconds)
        expect(review.too_soon).to_contain_text("Nothing was stored")
        review.ready(image_id)
    press_apart(page, "Enter", "n", 0.03)
    review.ready(ids[4]).press("1", "Enter")
    review.ready(ids[5])
    assert stored(*scenes) == [(None, 1), (None, 1), (None, 1), (None, 0), ("CIN1", 1), (None, 0)]


@pytest.mark.parametrize(("late", "grade"), [("images/{}/tiles", None), ("layers/.*image_id%22%3A{}", "CIN3")])
def test_what_has_not_arrived_is_neither_graded_nor_approved(review, page, lab, late, grade):
    first, second = picture_scene(lab), picture_scene(lab)
    page.route(re.compile(late.format(second.image.id)), lambda _route: None)
    review.open(first.image.id).press("n")
    expect(page.locator(".ev-name")).to_have_text(second.image.name)
    expect(review.viewer).to_have_attribute("data-seen", "picture" if grade else "nothing")
    review.press("3", "Enter")
    expect(review.too_soon).to_contain_text("was not on screen yet")
    page.unroute_all()
    review.ready(second.image.id)
    assert stored(first, second) == [(None, 0), (grade, 0)]


def test_an_outline_that_was_hidden_is_shown_before_it_can_be_approved(review, page, lab):
    first, second = picture_scene(lab), picture_scene(lab)
    review.open(first.image.id).press("a", "f", "n")
    expect(review.viewer).to_have_attribute("data-seen", "picture")
    review.press("Enter")
    assert review.ready(second.image.id).overlay_colour((80, 70))[3] > 0
    assert stored(first, second) == [(None, 0), (None, 0)]


def test_an_open_polygon_is_closed_and_shown_before_it_is_approved(review, page, lab):
    scene = picture_scene(lab)
    review.open(scene.image.id).open_shapes("Polygon").click((40, 130), (100, 130), (40, 190))
    review.button("Approve and next").click()
    expect(page.get_by_text("a polygon was still open")).to_be_visible()
    assert review.ready() and stored(scene) == [(None, 0)]
    review.press("Enter")
    review.ready()
    assert versions(lab, scene.image.id)[0].epithelium_pixels - PREDICTED.sum() == pytest.approx(1800, rel=0.04)


def test_while_an_image_is_outlined_a_grade_and_a_dab_are_kept_and_enter_is_explained(review, page, lab):
    image = add_picture(lab, "not outlined.png", seed=99)
    with review.withholding(re.compile("/outlining")):
        review.open(image.id).press("2", "Enter")
        expect(review.viewer).to_contain_text("Outlining the epithelium…")
        expect(review.question).to_have_text(
            re.compile("Not approved. The model had not finished its outline.*approve.Close$")
        )
        review.press("b")
        review.stroke(SPOT)
        review.ready().press("Enter")
        expect(review.question).to_be_visible()
        scene = predicted_scene(lab, image)
        review.until(lambda: drawn(scene, SURE).all())
    expect(review.ready().question).to_be_visible()
    assert stored(scene) == [("CIN2", 0)]
    review.press("Enter")
    expect(review.ready().question).to_be_hidden()
    [version] = versions(lab, image.id)
    truth = version_mask(lab, version.id).read() & 1 > 0
    assert version.origin == "prediction" and truth[PREDICTED].all() and truth[SPOT[::-1]]


def test_a_prediction_that_arrives_behind_her_own_outline_turns_no_key_away(review, page, lab):
    image = add_picture(lab, "outlined by hand.png", seed=98, with_truth=True)
    with review.withholding(re.compile("/outlining")):
        review.open(image.id).viewer.evaluate(
            """root => new MutationObserver(() => (window.wasBlind ||= root.dataset.seen !== "all"))
              .observe(root, { attributes: true })"""
        )
        predicted_scene(lab, image)
        expect(review.button("Prediction")).to_be_visible()
    assert not review.ready().page.evaluate("window.wasBlind")


def test_a_colleagues_unseen_erasure_is_shown_and_asked_about_and_never_approved_unseen(review, page, lab):
    scene = picture_scene(lab)
    review.open(scene.image.id).press("b", "f")
    send(showing(scene, reviewer="reviewer-b"), Reject((240, 70)), Approve())
    with review.withholding(COMMANDS):
        review.stroke(SPOT)
        review.press("Enter")
    expect(review.question).to_have_count(2)
    expect(review.question.first).to_contain_text("reviewer-b approved version 1")
    page.reload()
    expect(review.ready().saved).to_have_text("2 not saved")
    assert stored(scene) == [(None, 1)] and not drawn(scene)[SPOT[::-1]]
    assert review.overlay_colour((240, 70))[2] < 100 < review.overlay_colour((80, 70))[2]

    review.button("Apply my changes to it").click()
    review.ready().press("Enter")
    expect(review.ready().saved).to_have_text("Saved")
    assert [version.author for version in versions(lab, scene.image.id)] == ["reviewer-a", "reviewer-b"]
    assert drawn(scene)[SPOT[::-1]] and not drawn(scene, UNSURE).any()


def test_strokes_grades_approvals_and_lassos_outlast_a_stopped_server(review, page, lab):
    first, second = picture_scene(lab), picture_scene(lab)
    review.open(first.image.id).idle().open_shapes("Lasso").press("Escape", "b")
    review.stop_server()
    review.stroke(SPOT)
    review.press("3", "Enter")
    review.seen(second.image.id).open_shapes().circle(*SPOT, 30)
    expect(review.saved).to_have_text("4 unsaved")
    review.server.start()
    expect(review.saved).to_have_text("Saved")
    assert stored(first, second) == [("CIN3", 1), (None, 0)]
    assert drawn(first)[SPOT[::-1]] and not first.desk.state().can_undo
    assert drawn(second, Box(120, 140, 200, 220)).sum() == pytest.approx(np.pi * 30**2, rel=0.05)
    expect(page.get_by_text("Against your draft")).to_be_visible()


def test_unsent_strokes_survive_moving_on_and_a_reload_and_a_refusal_blocks_none(review, page, lab):
    first, deleted, last = (picture_scene(lab) for _ in range(3))
    review.open(first.image.id).press("b")
    with review.withholding(COMMANDS):
        for scene in (first, deleted, last):
            review.seen(scene.image.id).stroke((100, 180), (200, 180))
            with review.holding("Alt"):
                review.stroke((150, 180))
            review.press("n")
        delete_image(lab, deleted.image.id)
        page.reload()
        expect(review.saved).to_have_text("6 unsaved")
    expect(review.ready().question).to_contain_text(re.compile(f"{deleted.image.name}: Not saved.*2 changes"))
    for scene in (first, last):
        assert drawn(scene)[180, [110, 150, 190]].tolist() == [True, False, True]
    review.press("p")
    review.ready(first.image.id)


def test_a_second_tab_asks_before_it_draws_on_an_outline_that_it_has_not_shown(review, page, lab):
    scene = picture_scene(lab)
    other = ReviewPage(page.context.new_page(), review.server).open(scene.image.id)
    review.open(scene.image.id).press("b", "f")
    other.press("b")
    with review.withholding(re.compile("/epith/review/")):
        other.stroke((30, 180))
        other.ready()
        review.stroke((90, 180))
        expect(review.question).to_contain_text("changed elsewhere")
    review.until(lambda: review.overlay_colour((30, 180))[3])
    review.button("Apply my changes to it").click()
    review.ready()
    assert drawn(scene)[180, [30, 60, 90]].tolist() == [True, False, True]


def test_a_double_click_gives_a_grade_and_one_click_on_it_removes_it(review, lab):
    scene = picture_scene(lab)
    review.open(scene.image.id).press("4")
    review.button("HSIL").click()
    assert review.ready() and stored(scene) == [(None, 0)]
    for earlier, clicked in (("1", "CIN3"), ("2", "CIN2")):
        review.press(earlier)
        review.button(clicked).dblclick()
        assert review.ready() and stored(scene) == [(clicked, 0)]


def test_a_note_is_kept_through_back_a_reload_and_another_screen_as_one_line_of_history(review, page, lab):
    scenes = [picture_scene(lab) for _ in range(3)]
    review.open(scenes[0].image.id)
    ways_out = (page.go_back, page.reload, page.get_by_role("link", name="Metrics").click)
    for scene, leave in zip((scenes[1], scenes[1], scenes[2]), ways_out, strict=True):
        review.press("n")
        review.ready(scene.image.id).press("/")
        page.keyboard.type("n 2 ü.")
        typed = review.note.input_value()
        leave()
        review.until(lambda: [entry.note for entry in grade_history(lab, scene.image.id)][:1] == [typed])  # noqa: B023
        if scene is scenes[1]:
            review.ready()
    assert [entry.note for entry in grade_history(lab, scenes[1].image.id)] == ["n 2 ü.n 2 ü.", "n 2 ü."]
    assert stored(*scenes) == [(None, 0)] * 3


def test_tab_leaves_the_keys_working_and_escape_leaves_the_note(review, page, lab):
    scenes = [picture_scene(lab) for _ in range(4)]
    review.open(scenes[0].image.id)
    for scene, keys in zip(scenes, (["Tab"], ["/", "x", "Tab"], ["/", "x", "Escape"]), strict=False):
        review.ready(scene.image.id).press(*keys, "2", "Enter")
    review.ready(scenes[3].image.id)
    assert stored(*scenes) == [("CIN2", 1)] * 3 + [(None, 0)]
    assert [grade_history(lab, scene.image.id)[0].note for scene in scenes[:3]] == ["", "x", "x"]
    expect(page.get_by_role("textbox", name="Reviewer")).to_have_value("reviewer-a")


def test_the_address_follows_the_image_through_back_forward_and_a_change_of_order(review, page, lab):
    surest, surer, least_sure = (picture_scene(lab) for _ in range(3))

    def is_at(scene):
        review.ready(scene.image.id).idle()
        expect(page).to_have_url(re.compile(f"image={scene.image.id}$"))
        expect(page.locator(".ev-name")).to_have_text(scene.image.name)

    review.open(surest.image.id).press("n")
    is_at(surer)
    page.go_back()
    is_at(surest)
    page.go_forward()
    is_at(surer)
    place = page.locator(".ev-place").inner_text()
    choose(page, "Order", "Least sure first")
    expect(page.locator(".ev-place")).not_to_have_text(re.compile(f"^({place})?$"))
    is_at(surer)
    review.press("n", "p", "p")
    is_at(least_sure)


def test_one_key_takes_back_an_approval_and_returns_to_its_draft(review, page, lab):
    first, second = picture_scene(lab), picture_scene(lab)
    review.open(first.image.id).press("b")
    review.stroke(SPOT)
    review.press("3", "Enter")
    review.ready(second.image.id)
    with review.withholding(COMMANDS):
        review.press("u")
        expect(review.viewer).to_have_attribute("data-seen", "picture")
        review.stroke((30, 180))
    expect(review.ready(first.image.id).saved).to_have_text("Saved")
    expect(page.locator(".ev-badge")).to_have_text("Draft")
    assert get_image(lab, first.image.id).truth_version_id is None
    review.press("Control+z", "Control+z", "Enter")
    review.ready(second.image.id)
    assert [(version.withdrawn, version.changed_pixels > 0) for version in versions(lab, first.image.id)] == [
        (False, False),
        (True, True),
    ]
    assert stored(first, second) == [("CIN3", 2), (None, 0)]
