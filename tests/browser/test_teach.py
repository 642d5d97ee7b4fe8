"""The Teach tool on the Review screen."""

import numpy as np
import psutil
from playwright.sync_api import expect

from epith_core.workspace.readings.people import REVIEWER_SETTING
from epith_core.workspace.readings.truth import versions
from epith_core.workspace.teaching.strokes import Strokes
from tests.browser.review_page import ReviewPage
from tests.review.scenes import SURE, UNSURE, boxes, drawn, picture_scene

BESIDE_THE_STROKE = (240, 86)


def has_torch(server):
    return psutil.LINUX and any("libtorch" in each.path for each in server.process.memory_maps())


def test_teach_accept_and_undo(page, server, served_workspace):
    served_workspace.save_setting(REVIEWER_SETTING, "reviewer-a")
    scene = picture_scene(served_workspace)
    review = ReviewPage(page, server).open(scene.image.id)
    assert not has_torch(server)
    review.press("t")
    expect(review.button("Accept lesson")).to_be_disabled()
    review.stroke((150, 200), (170, 200))
    review.button("Other").click()
    review.stroke((215, 70), (265, 70))
    review.stroke((60, 70), (100, 70))
    review.press("Control+z")
    review.ready()
    assert len(Strokes.of(scene).pending()) == 2
    review.button("Discard").click()
    assert review.ready().overlay_colour(BESIDE_THE_STROKE)[3] == 0

    review.stroke((215, 70), (265, 70))
    review.ready().open(scene.image.id)
    expect(review.viewer).to_contain_text("Your teaching strokes are not in the outline yet")
    review.press("t")
    red, green, _, opacity = review.ready().overlay_colour(BESIDE_THE_STROKE)
    assert opacity > 0 and red > 2 * green
    assert scene.desk.state().origin is None

    review.press("Enter")
    review.ready()
    assert drawn(scene, UNSURE).mean() < 0.3
    assert not versions(served_workspace, scene.image.id)
    expect(review.button("Accept lesson")).to_be_disabled()

    review.press("Control+z")
    review.ready()
    assert np.array_equal(drawn(scene), boxes(SURE, UNSURE))


def test_approving_takes_the_lesson_on_screen_and_the_batchs_lesson_acts_once(page, server, served_workspace):
    # Another reviewer, as the lesson that the test above undoes would pull the other way.
    served_workspace.save_setting(REVIEWER_SETTING, "reviewer-b")
    taught, carried = (picture_scene(served_workspace, "reviewer-b") for _ in range(2))
    review = ReviewPage(page, server).open(taught.image.id)
    review.press("t")
    review.button("Other").click()
    review.stroke((215, 70), (265, 70))
    review.ready().button("Approve and next").click()
    review.ready(carried.image.id).button("Batch's lesson").click()
    review.ready().button("Approve and next").click()
    expect(page.get_by_text("That was the last image")).to_be_visible()
    review.ready()
    assert drawn(taught, UNSURE).mean() < 0.3 and drawn(carried, UNSURE).mean() < 0.5
    approved = drawn(carried)

    review.press("p")
    review.ready(taught.image.id).press("n")
    review.ready(carried.image.id).press("Enter")
    review.ready()
    assert np.array_equal(drawn(carried), approved)
    for scene in (taught, carried):
        assert len(versions(served_workspace, scene.image.id)) == 1
        assert not scene.desk.state().can_undo
