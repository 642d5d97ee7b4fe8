"""The Images, Results, Metrics and Models screens."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from epith_core.networks.shipped import PURPOSES
from epith_core.store.images import ImageFilter
from epith_core.store.tables import Job
from epith_core.workspace.images.library import delete_image, get_image, image_ids
from epith_core.workspace.jobs import State, open_jobs
from epith_core.workspace.models import current_model, find_model
from epith_core.workspace.predictions.outlining import predict_image
from tests.browser.widgets import choose
from tests.samples import add_picture

AWKWARD = "<b>*x*</b> [a](b) :smile: :red[r] $1$ a--b -> www.example.org me@example.org é 子宮.png"


@pytest.fixture(scope="module")
def images(served_workspace):
    names = [AWKWARD, *(f"picture {number}.png" for number in range(1, 27))]
    return [
        add_picture(served_workspace, name, width=128, height=96, seed=seed, with_truth=True, case=f"case {seed}")
        for seed, name in enumerate(names)
    ]


def test_images_are_listed_as_text_and_can_be_found_relabelled_and_deleted(page, server, served_workspace, images):
    page.goto(server.url)
    name = page.locator(f".st-key-open-{images[0].id} button:visible")
    expect(name).to_have_text(AWKWARD)
    expect(name.locator("a, b, em, img")).to_have_count(0)
    page.wait_for_function("() => document.querySelector('img[src*=thumbnail]')?.naturalWidth === 128")
    expect(page.locator("img[src*=thumbnail]")).to_have_count(24)

    page.get_by_placeholder("Name or case").fill("CASE 26")
    page.keyboard.press("Enter")
    page.get_by_text("Tick all 1 image", exact=True).click()
    page.get_by_role("button", name="Set case").click()
    page.get_by_role("button", name="Set for 1 image").click()
    expect(page.get_by_text("Type the case first.")).to_be_visible()
    page.get_by_role("dialog").get_by_role("textbox", name="Case").fill("case 26 b")
    page.get_by_role("button", name="Set for 1 image").click()
    expect(page.get_by_text("case case 26 b", exact=True)).to_be_visible()
    assert [get_image(served_workspace, image.id).case for image in images[-2:]] == ["case 25", "case 26 b"]

    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("picture 26.png")
    assert len(image_ids(served_workspace)) == 27
    page.get_by_role("button", name="Delete 1 image").click()
    expect(page.get_by_text("No image matches.")).to_be_visible()
    assert image_ids(served_workspace) == [image.id for image in images[:-1]]


def test_ticks_outlast_searching_and_a_dialog_outlasts_a_job(page, server, served_workspace, images):
    with served_workspace.database.write() as session:
        session.add(job := Job(kind="import", title="Importing", parameters={}, urgent=False, state=State.RUNNING))
    page.goto(server.url)
    for search, count in (("picture 25", 1), ("picture 3", 2)):
        page.get_by_placeholder("Name or case").fill(search)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name=f"{search}.png").first).to_be_visible()
        expect(page.locator("img[src*=thumbnail]")).to_have_count(1)
        page.get_by_text("Tick all 1 image", exact=True).click()
        expect(page.get_by_text(f"{count} ticked")).to_be_visible()
    late = add_picture(served_workspace, "picture 3 b.png", width=32, height=24, seed=99)
    page.get_by_role("button", name="Set case").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_test_id("stText")).to_have_text("picture 25.png picture 3.png")
    dialog.get_by_role("textbox", name="Case").fill("both")
    with served_workspace.database.write() as session:
        session.get(Job, job.id).state = State.DONE
    expect(page.get_by_text("Importing: done")).to_be_attached()
    dialog.get_by_role("button", name="Set for 2 images").click()
    expect(page.get_by_text("Case both is set for 2 images.")).to_be_visible()
    assert image_ids(served_workspace, ImageFilter("both")) == [images[3].id, images[25].id]
    delete_image(served_workspace, late.id)


def test_metrics_fill_in_after_predicting_and_lead_to_the_review(page, server, images):
    page.goto(f"{server.url}/metrics")
    page.get_by_role("button", name="more images with compact").click()
    expect(page.locator(".js-plotly-plot .box")).to_have_count(1)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    table = page.get_by_test_id("stDataFrame").last
    table.scroll_into_view_if_needed()
    table.hover(position={"x": 45, "y": 50})
    table.click(position={"x": 45, "y": 50}, delay=100)
    page.wait_for_url("**/review?image=*")
    expect(page.get_by_text("Outlined by compact")).to_be_visible()


def test_a_second_model_is_compared_on_shared_images_and_its_row_opens_its_outline(
    page, server, served_workspace, images
):
    other = find_model(served_workspace, "epithnet-64")
    for image in images[1:4]:
        predict_image(served_workspace, current_model(served_workspace), image.id)
    predict_image(served_workspace, other, images[1].id)
    page.goto(f"{server.url}/metrics")
    expect(page.get_by_text("On the 1 image for which both have a score.")).to_be_visible()
    expect(
        page.get_by_role("button", name=re.compile(r"Predict the other \d+ images with epithnet-64"))
    ).to_be_visible()
    page.goto(f"{server.url}/review?image={images[1].id}&model=epithnet-64")
    expect(page.get_by_text("Outlined by epithnet-64")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save this view as a figure").click()
    assert download.value.suggested_filename == "picture 1_figure.png"
    assert Image.open(download.value.path()).width == 2400


def test_a_column_typed_into_the_table_groups_the_results_and_a_point_opens_its_case(
    page, server, served_workspace, images
):
    page.goto(server.url)
    page.get_by_placeholder("Name or case").fill("picture 7")
    page.keyboard.press("Enter")
    expect(page.locator("img[src*=thumbnail]")).to_have_count(1)
    page.get_by_text("Table", exact=True).click()
    page.get_by_role("button", name="Add a column").click()
    page.get_by_role("textbox", name="Heading").fill("HPV")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_test_id("glide-cell-7-0")).to_be_attached()
    page.keyboard.press("Escape")
    table = page.get_by_test_id("stDataFrame")
    last_cell = {"x": table.bounding_box()["width"] - 30, "y": 50}
    table.hover(position=last_cell)
    table.dblclick(position=last_cell, delay=100)
    page.locator("#portal textarea").fill("sixteen")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved 1 cell.")).to_be_visible()
    assert get_image(served_workspace, images[7].id).own_columns == {"HPV": "sixteen"}

    page.get_by_role("link", name="Results").click()
    point = page.locator(".scatterlayer .point")
    expect(point).to_have_count(1)
    choose(page, "Against", "HPV")
    expect(page.locator(".xtick")).to_have_text(["sixteen"])
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    assert download.value.path().read_text("utf-8").endswith(",picture 7.png,sixteen\n")
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("case 7")
    point.click(force=True)
    page.wait_for_url(f"**/review?image={images[7].id}*")


def test_each_shipped_model_has_its_purpose_and_its_time_on_this_computer(page, server):
    page.goto(f"{server.url}/models")
    for name, purpose in PURPOSES.items():
        row = page.get_by_role("row").filter(has=page.get_by_text(name, exact=True))
        expect(row).to_contain_text(purpose)
        expect(row).to_contain_text(re.compile(r"about [\d.]+ (s|min)"))


def test_one_button_trains_and_the_user_chooses_whether_to_switch(page, server, served_workspace, images):
    page.goto(f"{server.url}/models")
    page.get_by_role("spinbutton", name="Minutes").fill("-1")
    page.get_by_role("button", name="Fine-tune accurate").click()
    expect(page.get_by_text("minutes above zero")).to_be_visible()
    page.get_by_role("spinbutton", name="Minutes").fill("0.04")
    expect(page.get_by_role("button", name="Fine-tune accurate")).to_be_visible()
    choose(page, "Start from", "compact")
    page.get_by_role("button", name="Fine-tune compact").dblclick(delay=80)
    expect(page.get_by_text("95% interval")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    assert current_model(served_workspace).name == "compact"
    page.get_by_role("button", name="Use this model").click()
    expect(page.get_by_role("button", name="In use")).to_be_visible()
    assert current_model(served_workspace).name == "my-model-1"
    assert [job.parameters["request"]["minutes"] for job in open_jobs(served_workspace, "train")] == [0.04]
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="New name").fill("study")
    page.keyboard.press("Enter")
    expect(page.get_by_role("combobox", name=re.compile("Model$"))).to_have_value("study (in use)")
