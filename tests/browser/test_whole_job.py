import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from epith_core.geometry import Box
from epith_core.workspace.images.library import list_images
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction, predicted_mask
from epith_core.workspace.readings.truth import truth_mask
from tests.browser.review_page import ReviewPage
from tests.review.scenes import boxes, distances
from tests.samples import tissue, write_png

WHOLE = Box(0, 0, 640, 480)


def test_upload_correct_grade_approve_restart_and_download(page, server, served_workspace, tmp_path):
    review = ReviewPage(page, server)
    page.goto(f"{server.url}/review")
    page.get_by_role("link", name="Add images").click()
    page.get_by_test_id("upload-files").set_input_files(write_png(tmp_path / "biopsy 1.png", tissue(640, 480)[0]))
    expect(page.get_by_role("button", name="biopsy 1.png").first).to_be_visible()
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.get_by_text("Outlined by compact on")).to_be_visible()
    expect(page.get_by_text("Not calibrated")).to_be_visible()
    page.get_by_role("textbox", name="Reviewer").fill("reviewer-a")
    review.press("Enter")
    page.wait_for_function("document.querySelector('.epith-viewer').viewer.current.shown.reviewer === 'reviewer-a'")

    review.ready().button("Brush").click()
    radius = review.brush_radius()
    review.stroke((100, 430), (200, 430))
    review.ready()
    review.stop_server()
    review.button("Eraser").click()
    review.stroke((150, 430))
    review.stroke((320, 200))
    expect(page.locator(".ev-saved")).to_have_text("2 unsaved")
    server.start()
    review.ready()
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-connection-state", "CONNECTED")
    expect(page.get_by_text("Against your draft")).to_be_visible()

    review.open_shapes("Rectangle").stroke((400, 400), (600, 460))
    review.button("CIN3").click()
    review.button("Approve and next").click()
    expect(page.get_by_text("Against the approved outline")).to_be_visible()
    on_screen = page.locator(".review-metrics dd").all_inner_texts()

    server.restart()
    page.goto(f"{server.url}/metrics")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())

    [listed] = list_images(served_workspace)
    prediction = find_prediction(served_workspace, listed.image.id, current_model(served_workspace).content_hash)
    predicted = predicted_mask(served_workspace, prediction).read() > 0
    truth = truth_mask(served_workspace, listed.image).read() & 1 > 0

    def expected(slack):
        """Every added area grown, and every erased one shrunk, by that many pixels."""
        stroke = np.min([distances((x, 430), WHOLE) for x in range(100, 201, 2)], axis=0) < radius + slack
        erased = np.minimum(distances((150, 430), WHOLE), distances((320, 200), WHOLE)) < radius - slack
        return (predicted | stroke) & ~erased | boxes(Box(400, 400, 600, 460).grow(slack), shape=WHOLE.shape)

    assert truth[expected(-1)].all()
    assert not truth[~expected(+1)].any()
    both = (predicted & truth).sum()
    assert both > 0
    assert (row["image"], row["model"], row["cin_grade"]) == ("biopsy 1.png", "compact", "CIN3")
    assert (row["truth_author"], row["truth_origin"]) == ("reviewer-a", "prediction")
    figures = [
        both / (predicted | truth).sum(),
        2 * both / (predicted.sum() + truth.sum()),
        (predicted == truth).mean(),
    ]
    assert [float(row[name]) for name in ("jaccard", "dice", "pixel_accuracy")] == pytest.approx(figures, abs=1e-4)
    assert on_screen[:3] == [f"{figure:.3f}" for figure in figures]
