"""A blind study from end to end: three readers in three browsers, and a lead."""

import re
from contextlib import ExitStack
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import cohen_kappa_score

from epith_core.masks.mask import is_epithelium
from epith_core.workspace.images.library import get_image, list_images
from epith_core.workspace.readings.study import readings_of
from epith_core.workspace.readings.truth import truth_mask, versions
from tests.browser.review_page import COMMANDS, ReviewPage
from tests.review.scenes import picture_scene

GRADES = {"Reader A": "0012330123", "Reader B": "0012331123", "Reader C": "0012330120"}
"""By image. The seventh and the last are disputed, the last the most."""
ENDS = {"Reader A": 200, "Reader B": 190, "Reader C": 160}
"""Of the stroke with which each outlines a picture."""


def give_name(page, name):
    box = page.get_by_role("textbox", name="Reviewer")
    box.fill(name)
    box.press("Enter")


def set_up_study(page, server):
    page.goto(f"{server.url}/readers")
    expect(page.get_by_text("The readers work")).to_be_visible()
    expect(page.get_by_role("link", name="Agreement")).to_have_count(0)
    give_name(page, "Lead")
    page.get_by_text("Independently", exact=True).click()
    for label in ("Hide the model", "Hide file names", "Shuffle the order"):
        page.get_by_text(label).click()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved. The readers work independently")).to_be_visible()


def read_picture(review, name, ids):
    """Returns its id."""
    page = review.ready().page
    image_id = int(review.viewer.get_attribute("data-image"))
    expect(page.locator(".ev-badge")).to_have_text("Not approved")
    assert not page.locator(".ev-grades [aria-pressed=true], .ev-opinion").count()
    assert review.note.input_value() == ""
    assert review.overlay_colour((80, 40))[3] == review.overlay_colour((60, 170))[3] == 0
    assert not re.search("biopsy|picture-", page.get_by_test_id("stApp").text_content())
    review.press("b")
    review.stroke((60, 170), (ENDS[name], 170))
    note = ["/", name[-1], "Escape"] if image_id == ids[-1] else []
    review.press(GRADES[name][ids.index(image_id)], *note, "Enter")
    return image_id


def read_first_picture(review, name, ids):
    """Its approval reaches the server only once the page has been drawn for the next picture."""
    page, held = review.page, []
    page.route(
        COMMANDS, lambda route: held.append(route) if '"approve"' in route.request.post_data else route.fallback()
    )
    image_id = read_picture(review, name, ids)
    review.until(lambda: held)
    expect(review.viewer).not_to_have_attribute("data-image", str(image_id))
    review.seen().idle()
    expect(page.get_by_text("have approved 0 of 10")).to_be_visible()
    held[0].continue_()
    expect(page.get_by_text("have approved 1 of 10")).to_be_visible()
    page.unroute(COMMANDS)
    return image_id


def outlines_of(workspace, name):
    seen = readings_of(workspace, name)
    return [is_epithelium(truth_mask(seen, each.image).read()) for each in list_images(seen)]


def test_three_read_blind_and_a_lead_settles_their_disputes(page, browser, server, served_workspace):
    workspace = served_workspace
    ids = [picture_scene(workspace, mpp=1.0, case=f"biopsy {n // 2}").image.id for n in range(10)]
    set_up_study(page, server)
    with ExitStack() as browsers:
        readers, orders = {}, {name: [] for name in GRADES}
        for name in GRADES:
            context = browsers.enter_context(browser.new_context(viewport={"width": 900, "height": 520}))
            context.set_default_timeout(60_000)
            readers[name] = ReviewPage(server.sign_in(context.new_page()), server)
            readers[name].page.goto(f"{server.url}/review")
            expect(readers[name].page.get_by_text("What is your name?")).to_be_visible()
            give_name(readers[name].page, name)
        for turn in range(10):
            for place, (name, review) in enumerate(readers.items()):
                if turn == 2 + 3 * place:
                    review.ready().page.reload()
                    expect(review.page.get_by_role("textbox", name="Reviewer")).to_have_value(name)
                orders[name].append((read_picture if turn else read_first_picture)(review, name, ids))
        for review in readers.values():
            expect(review.page.get_by_text("have approved 10 of 10")).to_be_visible()
            expect(review.page.get_by_role("link", name="Agreement")).to_have_count(0)
    assert [sorted(order) for order in orders.values()] == [ids] * 3
    assert len({tuple(order) for order in [ids, *orders.values()]}) == 4
    assert {each.status for each in list_images(workspace)} == {"disputed"}

    page.get_by_role("link", name="Agreement").click()
    expect(page.get_by_text("10 of 10 need a consensus")).to_be_visible()
    expect(page.get_by_text("Fleiss' kappa")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    table = pd.read_csv(download.value.path(), index_col=["reader_a", "reader_b"])
    for pair in combinations(GRADES, 2):
        grades, outlines = [list(GRADES[name]) for name in pair], [outlines_of(workspace, name) for name in pair]
        dice = np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in zip(*outlines, strict=True)])
        assert 0.8 < dice < 0.99
        assert table.loc[pair, ["images", "blind_images", "dice", "kappa", "weighted_kappa"]].tolist() == pytest.approx(
            [10, 10, dice, cohen_kappa_score(*grades), cohen_kappa_score(*grades, weights="quadratic")]
        )

    lead, grid = ReviewPage(page, server), page.get_by_test_id("stDataFrame")
    grid.scroll_into_view_if_needed()
    grid.hover(position={"x": 45, "y": 50})
    grid.click(position={"x": 45, "y": 50}, delay=100)
    lead.ready(ids[9])
    expect(page.locator(".ev-opinion p")).to_have_text(["Reader A CIN3A", "Reader B CIN3B", "Reader C NormalC"])
    colours = page.locator(".ev-overlay").evaluate(
        """canvas => [...new Set(new Uint32Array(
          canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer))]"""
    )
    assert {0xFF007AFF, 0xFF111111, 0xFFE8D500} <= set(colours)
    lead.press("Enter")
    lead.button("Approve as CIN3").click()
    lead.until(lambda: get_image(workspace, ids[9]).truth_version_id)
    page.evaluate("id => document.querySelector('.epith-viewer').viewer.browsing.goTo(id)", ids[6])
    lead.ready(ids[6]).button("Start from Reader C").click()
    expect(page.locator(".ev-badge")).to_have_text("Draft")
    lead.ready().press("b")
    lead.stroke((280, 200))
    lead.press("1", "Enter")
    lead.until(lambda: get_image(workspace, ids[6]).truth_version_id)

    settled = {each.image.id: each.image for each in list_images(workspace) if each.status == "approved"}
    assert {image_id: image.grade for image_id, image in settled.items()} == {ids[6]: "CIN1", ids[9]: "CIN3"}
    assert np.array_equal(
        is_epithelium(truth_mask(workspace, settled[ids[9]]).read()), outlines_of(workspace, "Reader B")[9]
    )
    corrected = versions(workspace, ids[6])[0]
    assert (corrected.author, corrected.sources["started_from"]) == ("Lead", "the reading of Reader C")
    assert corrected.epithelium_pixels == outlines_of(workspace, "Reader C")[6].sum() + corrected.changed_pixels
