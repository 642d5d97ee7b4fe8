"""The Review screen's tools and views. Each test brings its own images."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from epith_core.geometry import Box
from epith_core.masks.mask import UNREVIEWED
from epith_core.networks.shipped import ACCURATE_MODEL, DEFAULT_MODEL
from epith_core.workspace.images.library import delete_image, get_image
from epith_core.workspace.models import current_model, find_model
from epith_core.workspace.predictions.cached import find_prediction, predicted_mask
from epith_core.workspace.readings.truth import version_mask, versions
from epith_core.workspace.review.approving import Approve
from epith_core.workspace.review.gestures import Brush
from tests.review.scenes import SURE, UNSURE, boxes, distances, drawn, picture_scene, send, showing, slide_scene

PREDICTED = boxes(SURE, UNSURE)
PEN_ERASER = """(root, [x, y]) => {
  const pen = { pointerType: "pen", pointerId: 1, isPrimary: true, clientX: x, clientY: y, bubbles: true, button: 5 };
  const target = document.elementFromPoint(x, y);
  target.dispatchEvent(new PointerEvent("pointerdown", { ...pen, buttons: 32 }));
  target.dispatchEvent(new PointerEvent("pointerup", { ...pen, buttons: 0 }));
}"""


def assert_disc(found, box, centre, radius, slack):
    distance = distances(centre, box)
    assert found[distance < radius - slack].all()
    assert not found[distance > radius + slack].any()


def assert_box(found, box, wanted):
    """To within a pixel all round."""
    assert found[wanted.grow(-1).slices_in(box)].all()
    assert found.sum() == found[wanted.grow(1).slices_in(box)].sum()


def test_a_dab_at_high_zoom_after_a_resize_changes_just_the_intended_pixels(review, page, lab):
    scene = slide_scene(lab)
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


def test_keys_show_the_errors_the_probability_and_themselves(review, page, lab):
    review.open(picture_scene(lab).image.id)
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


def test_shapes_land_on_the_right_pixels_of_a_slide_and_undo_in_order_with_strokes(review, page, lab):
    scene = slide_scene(lab)
    box, wanted = Box(3700, 2800, 4300, 3200), Box(3900, 2950, 4000, 3010)
    review.open(scene.image.id).show(8000, 6000, 1)
    review.press("b")
    review.stroke((8300, 6200))
    review.ready()
    stroke_only = drawn(scene, box)
    review.open_shapes("Rectangle").stroke((7800, 5900), (8000, 6020))
    review.button("Done").click()
    expect(review.canvas).to_be_hidden()
    review.ready()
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


def test_shapes_can_be_adjusted_and_erase_and_approving_takes_the_last_one(review, page, lab):
    scene = picture_scene(lab)
    lower, triangle = Box(0, 110, 320, 240), [(40, 130), (100, 130), (40, 190)]
    review.open(scene.image.id).open_shapes("Polygon").click(*triangle, triangle[0])
    review.until(lambda: drawn(scene, lower).any())
    before = drawn(scene, lower)
    assert before.sum() == pytest.approx(1800, rel=0.04)
    review.button("Edit").click()
    review.stroke((55, 145), (100, 150), (155, 165))
    review.until(lambda: drawn(scene)[155, 190])
    moved = np.argwhere(drawn(scene, lower)).mean(axis=0) - np.argwhere(before).mean(axis=0)
    assert moved == pytest.approx((20, 100), abs=0.7)
    review.press("Control+z")
    review.until(lambda: np.array_equal(drawn(scene, lower), before))

    review.choose_shape("Lasso")
    review.choose_shape("Erase")
    review.circle(80, 70, 20)
    review.press("Enter")
    review.until(lambda: versions(lab, scene.image.id))
    assert not scene.desk.state().can_undo
    assert_disc(~drawn(scene, SURE), SURE, (80, 70), 20, slack=1)


def test_a_slide_is_not_approved_while_nothing_on_it_would_count(review, page, lab):
    scene = slide_scene(lab)
    review.open(scene.image.id).button("Approve and next").click()
    expect(page.get_by_text("none of these outlines would count")).to_be_visible()
    assert not versions(lab, scene.image.id)
    review.show(300, 300, 1)
    review.press("r")
    review.stroke((20, 20), (320, 420))
    expect(page.get_by_text("count: 0.03 mm²")).to_be_visible()
    review.press("Enter")
    expect(page.get_by_text("That was the last image")).to_be_visible()
    [version], corner = versions(lab, scene.image.id), Box(0, 0, 512, 512)
    assert_box(version_mask(lab, version.id).read(corner) & UNREVIEWED == 0, corner, Box(10, 10, 160, 210))
    assert version.epithelium_pixels == SURE.size.area


def test_the_threshold_decides_what_is_approved_and_a_hidden_prediction_stays_hidden(review, page, lab):
    scene, blind = picture_scene(lab), picture_scene(lab)
    review.open(scene.image.id).press("f")
    assert review.ready().overlay_colour((240, 70))[3] > 0
    page.get_by_role("slider", name="Threshold").focus()
    review.press(*["ArrowRight"] * 15)
    review.until(lambda: review.overlay_colour((240, 70))[3] == 0)
    review.ready().press("Enter")
    review.ready(blind.image.id)
    assert np.array_equal(drawn(scene), boxes(SURE))

    page.get_by_text("Hide the prediction").click()
    expect(review.button("Prediction")).to_be_hidden()
    page.get_by_role("link", name="Images").click()
    expect(review.viewer).to_be_hidden()
    without_prediction = page.locator("img[src*='outlines=hidden']").first
    expect(without_prediction).to_be_visible()
    page.reload()
    expect(without_prediction).to_be_visible()
    review.open(blind.image.id).press("b")
    review.stroke((160, 180))
    expect(page.get_by_text("Draft", exact=True)).to_be_visible()
    review.ready().idle()
    assert review.overlay_colour((80, 70))[3] == 0
    assert not drawn(blind, SURE).any()
    expect(page.get_by_text("Jaccard")).to_have_count(0)
    page.get_by_text("Hide the prediction").click()
    expect(review.button("Prediction")).to_be_visible()


def test_work_under_other_names_is_offered_and_never_overwritten_unasked(review, page, lab):
    scene = picture_scene(lab)
    other = showing(scene, reviewer="reviewer-*b*")
    send(other, Brush([(160, 180)], 12))
    review.open(scene.image.id)
    expect(page.get_by_text("reviewer-*b* has unapproved changes")).to_be_visible()
    review.button("Continue from them").click()
    expect(page.get_by_text("Draft", exact=True)).to_be_visible()
    theirs = drawn(other)
    assert np.array_equal(drawn(scene), theirs)

    send(other, Approve())
    review.ready().press("x")
    review.stroke((240, 70))
    page.get_by_placeholder("Note").fill("b 2 **as typed**")
    review.button("Approve and next").click()
    expect(page.get_by_text("reviewer-*b* approved version 1")).to_be_visible()
    review.button("Approve mine").click()
    expect(page.get_by_text("Approved", exact=True)).to_be_visible()
    assert np.array_equal(drawn(scene), theirs & ~boxes(UNSURE))

    page.get_by_role("radio", name="History").click()
    expect(page.locator(".st-key-review-history").get_by_text("b 2 **as typed**")).to_be_visible()
    review.button("Restore").last.click()
    expect(page.get_by_text("Draft", exact=True)).to_be_visible()
    assert np.array_equal(drawn(scene), theirs)


def test_a_finger_and_a_pen_draw_its_other_end_erases_and_two_fingers_zoom(review, page, lab):
    scene = picture_scene(lab)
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

    # Chromium's protocol has no eraser end, so its events are made here.
    for tool, spot in (("b", (210, 200)), ("e", (230, 200)), ("m", (250, 200))):
        review.press(tool)
        review.viewer.evaluate(PEN_ERASER, review.on_screen(spot)[0])
    review.ready()
    assert drawn(scene)[200, 210:251:10].tolist() == [False, True, False, True, False]


def test_a_moved_slide_and_a_deleted_image_are_explained_and_can_be_passed(review, page, lab):
    deleted, moved, present = (
        picture_scene(lab),
        slide_scene(lab),
        picture_scene(lab),
    )
    delete_image(lab, deleted.image.id)
    (lab.home / moved.image.location).unlink()
    page.goto(f"{review.server.url}/review?image={moved.image.id}")
    expect(page.get_by_text("Relink it on the Images screen")).to_be_visible()
    review.button("Next image").click()
    review.ready(present.image.id)
    page.goto(f"{review.server.url}/review?image={deleted.image.id}")
    expect(page.get_by_text("It may have been deleted")).to_be_visible()


def test_the_ruler_and_the_magnification_keys_go_by_the_scale_which_one_click_corrects(review, page, lab):
    scene, ruler = picture_scene(lab), page.get_by_role("status", name="Length")
    review.open(scene.image.id).press("y")
    review.stroke((100, 100), (160, 180))
    expect(ruler).to_have_text(re.compile(r"^(100|99\.\d) px$"))

    page.get_by_title("Correct the scale").click()
    review.button("×20").dblclick()  # The second click falls on a grade, once the menu has closed.
    expect(page.get_by_title("Correct the scale")).to_have_text("×20")
    review.press("Shift+Digit5")
    assert review.view()["scale"] == pytest.approx(2)
    expect(ruler).to_contain_text("px")

    page.get_by_title("Correct the scale").click()
    page.get_by_label("µm per pixel").fill("0.25")
    review.press("Enter")
    expect(ruler).to_have_text(re.compile(r"^(25|24\.9|25\.1) µm$"))
    for digit, objective in enumerate((2, 4, 10, 20, 40), 1):
        review.press(f"Shift+Digit{digit}")
        expect(page.get_by_title("Magnification")).to_have_text(f"×{objective}")
        assert review.view()["scale"] == pytest.approx(objective / 40)
    image = get_image(lab, scene.image.id)
    assert (image.microns_per_pixel, image.grade, image.truth_version_id) == (0.25, None, None)


def test_on_a_view_turned_surface_up_every_tool_lands_on_the_right_pixels(review, page, lab):
    scene, box = slide_scene(lab), Box(4200, 3200, 4800, 3800)
    review.open(scene.image.id).show(9000, 7000, 1)
    review.press("Shift+R")
    review.stroke((9000, 7000), (9100, 6900))
    assert review.ready().view()["angle"] == 315
    base, surface = review.on_screen((9000, 7000), (9100, 6900))
    assert (surface[0] - base[0], surface[1] - base[1]) == pytest.approx((0, -141.4), abs=0.1)

    review.press("b", "f")
    review.stroke((9200, 7100))
    assert review.ready().overlay_colour((9200, 7100))[3] > 0 == review.overlay_colour((9200, 7140))[3]
    dabbed = drawn(scene, box)
    assert_disc(dabbed, box, (4600, 3550), review.brush_radius() / 2, slack=0.75)

    # Upright on screen, both of these are diamonds on the image.
    rows, columns = np.mgrid[box.top : box.bottom, box.left : box.right] + 0.5
    reach = abs(columns - 4450) + abs(rows - 3500)
    review.press("r")
    review.stroke((8800, 7000), (9000, 7000))
    review.ready().open_shapes("Rectangle").stroke((8900, 7100), (8900, 6900))
    review.press("Escape")
    expect(review.canvas).to_be_hidden()
    review.ready()
    for found in (scene.desk.working_mask().read(box) & UNREVIEWED == 0, drawn(scene, box) & ~dabbed):
        assert found[reach < 48.5].all() and not found[reach > 51.5].any()

    review.press("v", "ArrowUp")
    review.until(lambda: review.view()["x"] > 9080)
    moving = review.view()
    assert moving["x"] - 9000 == pytest.approx(7000 - moving["y"], abs=0.1)
    review.ready()
    marked = np.count_nonzero(scene.desk.working_mask().read(box.grow(200)) & UNREVIEWED == 0)
    assert marked == pytest.approx(np.prod(review.viewer.evaluate("root => root.viewer.stage.size")) / 4, rel=0.01)
    page.reload()
    assert review.ready().view()["angle"] == 315


def test_one_click_outlines_this_image_alone_with_the_accurate_model_and_the_truth_names_it(review, page, lab):
    scene, following = picture_scene(lab), picture_scene(lab)
    review.open(scene.image.id).button("Outline with the accurate model").click()
    expect(page.get_by_text(f"Outlined by {ACCURATE_MODEL} on")).to_be_visible()
    review.ready().press("Enter")
    review.ready(following.image.id)
    expect(page.get_by_text(f"Outlined by {DEFAULT_MODEL} on")).to_be_visible()
    prediction = find_prediction(lab, scene.image.id, find_model(lab, ACCURATE_MODEL).content_hash)
    assert np.array_equal(drawn(scene), predicted_mask(lab, prediction).read() > 0)
    assert versions(lab, scene.image.id)[0].origin_model_name == ACCURATE_MODEL
    assert current_model(lab).name == DEFAULT_MODEL
