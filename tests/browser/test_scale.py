"""Estimated and doubtful scales on the Images screen."""

from playwright.sync_api import expect

from epith_core.workspace.images.library import add_image, examine, get_image
from tests.samples import X40, tissue_at_x40, write_png


def test_an_estimate_is_shown_and_corrected_and_a_wrong_scale_is_pointed_out(
    page, server, served_workspace, data, tmp_path
):
    path = write_png(tmp_path / "a.png", tissue_at_x40(data)[0])
    image = add_image(served_workspace, examine(served_workspace, path), author="a", batch="")
    page.goto(server.url)
    page.get_by_role("button", name=", estimated").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("×4", exact=True).click()

    expect(page.get_by_text("Predicted", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    page.get_by_role("button", name="Check the scale").click()
    expect(dialog).to_contain_text("a.png: The scale given is ×4, but the tissue looks like about ×")
    dialog.get_by_role("spinbutton").fill(str(X40))
    dialog.get_by_role("button", name="Set for 1 image").click()
    expect(page.get_by_role("button", name="0.25 µm/px")).to_be_visible()
    expect(page.get_by_role("button", name="Check the scale")).to_have_count(0)
    assert get_image(served_workspace, image.id).microns_per_pixel == X40
