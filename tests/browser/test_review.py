"""The Review screen, under a base path. Each test brings its own images."""

import json
import re
from dataclasses import asdict, replace

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from epith_core.geometry import Box
from epith_core.masks.mask import UNREVIEWED
from epith_core.workspace.images.library import delete_image
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.people import REVIEWER_SETTING
from epith_core.workspace.readings.truth import version_mask, versions
from epith_core.workspace.review.approving import approve
from epith_core.workspace.review.gestures import Brush
from epith_core.workspace.review.scene import Scene
from tests.browser.review_page import ReviewPage
from tests.browser.server import Server
from tests.review.scenes import SURE, UNSURE, boxes, distances, drawn, picture_scene, slide_scene

PREDICTED = boxes(SURE, UNSURE)
GESTURES = re.compile("/gestures")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("app") / "home", base_path="lab/epithelium") as running:
        yield running


@pytest.fixture
def review(page, server, served_workspace):
    served_workspace.save_setting(REVIEWER_SETTING, "reviewer-a")
    return ReviewPage(page, server)


def assert_disc(found, box, centre, radius, slack):
    distance = distances(centre, box)
    assert found[distance < radius - slack].all()
    assert not found[distance > radius + slack].any()


def assert_box(found, box, wanted):
    """To within a pixel all round."""
    assert found[wanted.grow(-1).slices_in(box)].all()
    assert found.sum() == found[wanted.grow(1).slices_in(box)].sum()


def test_a_dab_at_high_zoom_after_a_resize_changes_just_the_intended_pixels(review, page, served_workspace):
    scene = slide_scene(served_workspace)
    review.open(scene.image.id).show(9000, 7000, 1)
    page.mouse.move(*review.on_screen((9010, 7004))[0])
    while review.view()["scale"] < 4:
        page.mouse.wheel(0, -100)
        page.wait_for_timeout(50)
    page.wait_for_function("!document.querySelector('.epith-viewer').viewer.stage.osd.isAnimating()")
    view = review.view()
    page.set_viewport_size({"width": 1100, "height": 640})
    page.wait_for_function("document.querySelector('.ev-overlay').width < 900")
    assert review.ready().view() == pytest.approx(view)

    review.press("b", "]", "]", "]")
    review.stroke((9021, 7013))
    review.ready()
    box, radius = Box(4400, 3400, 4600, 3600), review.brush_radius() / 2
    assert 1 < radius < 4
    assert_disc(drawn(scene, box), box, (4510.5, 3506.5), radius, slack=0.15)
    assert drawn(scene).sum() == drawn(scene, box).sum() + PREDICTED.sum()

    review.press("f")
    assert review.ready().overlay_colour((9021, 7013))[3] > 0
    review.press("a")
    assert review.ready().overlay_colour((9021, 7013))[3] == 0
    page.reload()
    assert review.ready().view() == pytest.approx(view)
    assert page.evaluate("[...document.querySelectorAll('.stMain')].every(main => main.scrollHeight <= innerHeight)")


def test_keys_show_the_errors_the_probability_and_themselves(review, page, served_workspace):
    review.open(picture_scene(served_workspace).image.id)
    sure, unsure, missed = (80, 70), (240, 70), (160, 180)
    review.press("b")
    review.stroke(missed)
    review.press("x")
    review.stroke(unsure)
    review.ready().press("q")
    review.until(lambda: review.overlay_colour(missed)[3] and review.overlay_colour(unsure)[3])
    assert review.overlay_colour(missed)[:3] == pytest.approx((255, 235, 0), abs=3)
    assert review.overlay_colour(unsure)[:3] == pytest.approx((255, 40, 0), abs=3)
    assert review.overlay_colour(sure)[3] == 0

    review.press("q", "c")
    review.until(lambda: review.overlay_colour(sure)[3])
    assert review.overlay_colour(sure)[0] > review.overlay_colour(unsure)[0] + 100
    assert review.overlay_colour(missed)[3] == 0

    review.press("?")
    expect(page.get_by_text("Show the whole image")).to_be_visible()


def test_twenty_quick_strokes_during_a_slow_run_all_arrive_before_the_approval(review, page, served_workspace):
    scene, following = picture_scene(served_workspace), picture_scene(served_workspace)
    review.open(scene.image.id).idle()
    spots = [(20 + 30 * (number % 10), 150 + 50 * (number // 10)) for number in range(20)]
    review.press("b")
    with served_workspace.database.write():  # Saving the grade has to wait for this, and its run with it.
        review.press("2")
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "running")
        for point in review.on_screen(*spots):
            review.drag([point])
        review.press("Enter", "Enter")
        expect(page.locator(".ev-saved")).not_to_have_text("Saved")
    review.ready(following.image.id).idle()
    [version] = versions(served_workspace, scene.image.id)
    assert all(version_mask(served_workspace, version.id).read()[y, x] for x, y in spots)
    assert [entry.grade for entry in grade_history(served_workspace, scene.image.id)] == ["CIN2"]
    assert not versions(served_workspace, following.image.id)
    expect(page).to_have_url(re.compile(f"image={following.image.id}$"))


def test_unsent_strokes_survive_moving_on_and_a_reload_and_a_refusal_blocks_none(review, page, served_workspace):
    first, deleted, last = (picture_scene(served_workspace) for _ in range(3))
    review.open(first.image.id)
    page.route(GESTURES, lambda route: route.abort())
    page.on("dialog", lambda dialog: dialog.accept())
    review.press("b")
    for scene in (first, deleted, last):
        page.wait_for_selector(f".epith-viewer[data-image='{scene.image.id}'][data-tiles=ready]")
        review.stroke((100, 180), (200, 180))
        with review.holding("Alt"):
            review.stroke((150, 180))
        review.press("n")
    expect(page.locator(".ev-saved")).to_have_text("6 unsaved")
    delete_image(served_workspace, deleted.image.id)
    page.reload()
    expect(page.locator(".ev-saved")).to_have_text("6 unsaved")
    page.unroute(GESTURES)
    review.ready()
    expect(page.get_by_text(f"An edit to {deleted.image.name} was not saved")).to_have_count(2)
    for scene in (first, last):
        assert drawn(scene)[180, [110, 150, 190]].tolist() == [True, False, True]
    review.press("p")
    review.ready(first.image.id)


def test_two_tabs_on_one_image_lose_nothing(review, page, server, served_workspace):
    scene = picture_scene(served_workspace)
    tabs = [review.open(scene.image.id), ReviewPage(page.context.new_page(), server).open(scene.image.id)]
    tabs[0].press("b", "f")
    tabs[1].press("b")
    spots = [(30 + 35 * number, 180) for number in range(8)]
    for number, spot in enumerate(spots):
        tabs[number % 2].stroke(spot)
    tabs[1].ready()
    tabs[0].stroke((30, 220))
    tabs[0].ready()
    assert all(drawn(scene)[y, x] and tabs[0].overlay_colour((x, y))[3] for x, y in spots)


def test_shapes_land_on_the_right_pixels_of_a_slide_and_undo_in_order_with_strokes(review, page, served_workspace):
    scene = slide_scene(served_workspace)
    box, wanted = Box(3700, 2800, 4300, 3200), Box(3900, 2950, 4000, 3010)
    review.open(scene.image.id).show(8000, 6000, 1)
    review.press("b")
    review.stroke((8300, 6200))
    review.ready()
    stroke_only = drawn(scene, box)
    place = review.open_shapes()
    review.choose_shape("Rectangle")
    review.drag(place((7800, 5900), (8000, 6020)))
    review.button("Done").click()
    expect(review.viewer).to_be_visible()
    with_shape = drawn(scene, box)
    assert_box(with_shape & ~stroke_only, box, wanted)

    with review.holding("Alt"):
        review.ready().stroke((7900, 5960))
    review.ready()
    assert drawn(scene, box).sum() < with_shape.sum()
    for key, expected in [("Control+z", with_shape), ("Control+z", stroke_only), ("Control+Shift+z", with_shape)]:
        review.press(key)
        review.ready()
        assert np.array_equal(drawn(scene, box), expected)


def test_shapes_can_be_adjusted_and_erase_and_approving_takes_the_last_one(review, page, served_workspace):
    scene = picture_scene(served_workspace)
    lower, triangle = Box(0, 110, 320, 240), [(40, 130), (100, 130), (40, 190)]
    place = review.open(scene.image.id).open_shapes()
    review.choose_shape("Polygon")
    for corner in place(*triangle, triangle[0]):
        page.mouse.click(*corner)
    review.until(lambda: drawn(scene, lower).any())
    before = drawn(scene, lower)
    assert before.sum() == pytest.approx(1800, rel=0.04)
    review.button("Edit").click()
    review.drag(place((55, 145), (100, 150), (155, 165)))
    review.until(lambda: drawn(scene)[155, 190])  # The canvas may report the shape on its way, too.
    moved = np.argwhere(drawn(scene, lower)).mean(axis=0) - np.argwhere(before).mean(axis=0)
    assert moved == pytest.approx((20, 100), abs=0.7)
    review.press("Control+z")
    review.until(lambda: np.array_equal(drawn(scene, lower), before))

    review.choose_shape("Lasso")
    review.choose_shape("Erase")
    angles = np.linspace(0, 2 * np.pi, 25)
    review.drag(place(*zip(80 + 20 * np.cos(angles), 70 + 20 * np.sin(angles), strict=True)))
    review.press("Enter")
    review.until(lambda: versions(served_workspace, scene.image.id))
    assert not scene.desk.state().can_undo
    assert_disc(~drawn(scene, SURE), SURE, (80, 70), 20, slack=1)


def test_a_slide_is_not_approved_while_nothing_on_it_would_count(review, page, served_workspace):
    scene = slide_scene(served_workspace)
    review.open(scene.image.id).button("Approve and next").click()
    expect(page.get_by_text("none of these outlines would count")).to_be_visible()
    assert not versions(served_workspace, scene.image.id)
    review.show(300, 300, 1)
    review.press("r")
    review.stroke((20, 20), (320, 420))
    expect(page.get_by_text("count: 0.03 mm²")).to_be_visible()
    review.press("Enter")
    expect(page.get_by_text("That was the last image")).to_be_visible()
    [version], corner = versions(served_workspace, scene.image.id), Box(0, 0, 512, 512)
    assert_box(version_mask(served_workspace, version.id).read(corner) & UNREVIEWED == 0, corner, Box(10, 10, 160, 210))
    assert version.epithelium_pixels == SURE.size.area


def test_the_threshold_decides_what_is_approved_and_a_hidden_prediction_stays_hidden(review, page, served_workspace):
    scene, blind = picture_scene(served_workspace), picture_scene(served_workspace)
    review.open(scene.image.id).press("f")
    assert review.ready().overlay_colour((240, 70))[3] > 0
    page.get_by_role("slider", name="Threshold").focus()
    review.press(*["ArrowRight"] * 15)
    review.until(lambda: review.overlay_colour((240, 70))[3] == 0)
    review.press("Enter")
    review.ready(blind.image.id)
    assert np.array_equal(drawn(scene), boxes(SURE))

    page.get_by_text("Hide the prediction").click()
    expect(review.button("Prediction")).to_be_hidden()
    page.get_by_role("link", name="Images").click()
    expect(review.viewer).to_be_hidden()
    expect(page.locator("img[src*=thumbnail]").first).to_be_visible()
    expect(page.locator("img[src*=outlines]")).to_have_count(0)
    page.get_by_role("button", name="Review").click()
    expect(page.get_by_label("Hide the prediction", exact=True)).to_be_checked()
    review.open(blind.image.id, "&blind=true").press("b")
    review.stroke((160, 180))
    expect(page.get_by_text("Draft", exact=True)).to_be_visible()
    review.ready().idle()
    assert review.overlay_colour((80, 70))[3] == 0
    assert not drawn(blind, SURE).any()
    expect(page.get_by_text("Jaccard")).to_have_count(0)


def test_work_under_other_names_is_offered_and_never_overwritten_unasked(review, page, served_workspace):
    scene = picture_scene(served_workspace)
    other = Scene.of(served_workspace, replace(scene.shown, reviewer="reviewer-*b*"))
    Brush([(160, 180)], 12, id="theirs").perform(other)
    review.open(scene.image.id)
    expect(page.get_by_text("reviewer-*b* has unapproved changes")).to_be_visible()
    review.button("Continue from them").click()
    expect(page.get_by_text("Draft", exact=True)).to_be_visible()
    theirs = drawn(other)
    assert np.array_equal(drawn(scene), theirs)

    approve(other)
    review.press("x")
    review.stroke((240, 70))
    page.get_by_placeholder("Note").fill("b 2 **as typed**")
    review.button("Approve and next").click()
    expect(page.get_by_text("reviewer-*b* approved version 1")).to_be_visible()
    review.button("Approve mine").click()
    expect(page.get_by_text("Approved", exact=True)).to_be_visible()
    assert np.array_equal(drawn(scene), theirs & ~boxes(UNSURE))

    page.get_by_role("tab", name="History").click()
    expect(page.get_by_role("tabpanel").get_by_text("b 2 **as typed**")).to_be_visible()
    review.button("Restore").last.click()
    expect(page.get_by_text("Draft", exact=True)).to_be_visible()
    assert np.array_equal(drawn(scene), theirs)


def test_a_finger_and_a_pen_draw_and_two_fingers_zoom(review, page, served_workspace):
    scene = picture_scene(served_workspace)
    review.open(scene.image.id).press("b")
    device = page.context.new_cdp_session(page)

    def touch(*frames):
        for number, points in enumerate([*(review.on_screen(*frame) for frame in frames), []]):
            kind = "touchStart" if number == 0 else "touchMove" if points else "touchEnd"
            fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        review.ready()

    scale = review.view()["scale"]
    touch([(30, 200)], [(60, 200)], [(90, 200)])
    by_finger = drawn(scene)
    assert by_finger[200, 30:90].all()
    touch(*([(160 - spread, 150), (160 + spread, 150)] for spread in (20, 24, 28, 32)))
    assert review.view()["scale"] > 1.2 * scale
    assert np.array_equal(drawn(scene), by_finger)

    review.show(160, 120, scale)
    path = review.on_screen((200, 200), (260, 200), (260, 200))
    for kind, (x, y) in zip(("mousePressed", "mouseMoved", "mouseReleased"), path, strict=True):
        pen = {"pointerType": "pen", "button": "left", "buttons": int(kind != "mouseReleased"), "clickCount": 1}
        device.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, **pen})
    review.ready()
    by_pen = drawn(scene)
    assert by_pen[200, 200:260].all()
    with review.holding("Space"):
        review.stroke((160, 150), (120, 150))
    assert review.ready().view()["x"] == pytest.approx(200, abs=1)
    assert np.array_equal(drawn(scene), by_pen)


def test_a_moved_slide_and_a_deleted_image_are_explained_and_can_be_passed(review, page, server, served_workspace):
    deleted, moved, present = (
        picture_scene(served_workspace),
        slide_scene(served_workspace),
        picture_scene(served_workspace),
    )
    delete_image(served_workspace, deleted.image.id)
    (served_workspace.home / moved.image.location).unlink()
    page.goto(f"{server.url}/review?image={moved.image.id}")
    expect(page.get_by_text("Relink it on the Images screen")).to_be_visible()
    page.locator(".st-key-next button:visible").click()
    review.ready(present.image.id)
    page.goto(f"{server.url}/review?image={deleted.image.id}")
    expect(page.get_by_text("It may have been deleted")).to_be_visible()


def test_the_queue_can_put_the_least_sure_first_and_follows_quick_keys_and_the_back_button(
    review, page, served_workspace
):
    surest, surer, least_sure = (picture_scene(served_workspace) for _ in range(3))
    review.open(surer.image.id)
    page.get_by_role("combobox", name="Order").click()
    page.get_by_role("option", name="Least sure first").click()
    review.ready(least_sure.image.id).press("n", "n")
    review.ready(surest.image.id).press("p")
    review.ready(surer.image.id)
    page.go_back()
    review.ready(surest.image.id)


@pytest.mark.parametrize(
    "gesture",
    [
        {"tool": "laser"},
        {"tool": "brush", "points": [], "radius": 5},
        {"tool": "brush", "points": [[1, "2"]], "radius": 5},
        {"tool": "brush", "points": [[1, 1e300]], "radius": 5},
        {"tool": "brush", "points": [[1, float("nan")]], "radius": 5},
        {"tool": "brush", "points": [[1, 2]], "radius": -5},
        {"tool": "brush", "points": [[1, 2]] * 300_000, "radius": 5},
        {"tool": "reviewed", "box": [9, 9, 0, 0]},
        {"tool": "undo", "id": ""},
    ],
)
def test_a_malformed_gesture_is_refused_and_changes_nothing(server, served_workspace, gesture):
    scene = picture_scene(served_workspace)
    url, shown = f"{server.url}/epith/gestures", {"shown": json.dumps(asdict(scene.shown))}
    response = httpx.post(url, params=shown, content=json.dumps({"id": "one"} | gesture), trust_env=False, timeout=60)
    assert response.status_code == 400
    assert response.json()["error"]
    assert scene.desk.state().origin is None
