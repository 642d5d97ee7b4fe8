import io
import json
import zipfile

import httpx
import numpy as np
import shapely
from PIL import Image
from playwright.sync_api import expect

from epith_core.workspace.images.library import list_images
from tests.browser.widgets import choose
from tests.samples import tissue, write_png

NAME = "côl [1] _x_ $a$"


def outline(name, *box):
    geometry = shapely.geometry.mapping(shapely.box(*box))
    return {"type": "Feature", "geometry": geometry, "properties": {"classification": {"name": name}}}


def test_a_folder_is_previewed_before_it_is_stored_and_exports_as_it_came(page, server, served_workspace, tmp_path):
    folder = tmp_path / "lab"
    write_png(folder / "images" / f"{NAME}.png", tissue(120, 90)[0])
    write_png(folder / "masks" / "`b` stray.png", np.zeros((5, 5), bool))
    outlines = [outline("Tumor", 10, 20, 50, 60), outline("Stroma", 70, 0, 120, 90)]
    (folder / "masks" / f"{NAME}.geojson").write_text(json.dumps(outlines))
    (folder / "labels.csv").write_text(f"image;cin_grade;Block\n{NAME};CIN II;007\n", "utf-8")

    page.goto(server.url)
    page.get_by_test_id("upload-folder").set_input_files(folder)
    expect(page.get_by_text("1 image, 0 masks.")).to_be_visible()
    expect(page.get_by_text("`b` stray.png was left out")).to_be_visible()
    expect(page.get_by_text("Start with your H&E pictures")).to_be_hidden()
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    assert not list_images(served_workspace)

    choose(page, "Tumor", "Epithelium")
    expect(page.get_by_text("1 image, 1 mask.")).to_be_visible()
    page.get_by_text("Change what the sheet").click()
    choose(page, "Block", "Case")
    expect(page.get_by_text("“Block” is the case")).to_be_visible()
    page.get_by_text("No: the rest stays unknown").click()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("case 007")).to_be_visible()
    expect(page.get_by_text("Images added: 1. Already there: 0. Masks: 1. Details: 2.")).to_be_visible()
    expect(page.get_by_text("stray.png was left out")).to_be_hidden()  # The preview has said so already.
    assert [(row.image.name, row.image.grade, row.image.case) for row in list_images(served_workspace)] == [
        (f"{NAME}.png", "CIN2", "007")
    ]

    page.get_by_text("Add images").click()
    page.get_by_role("textbox", name="Case", exact=True).fill("008")
    page.get_by_role("spinbutton", name="µm per pixel").fill("2")
    page.get_by_test_id("upload-files").set_input_files(folder / "images" / f"{NAME}.png")
    expect(page.get_by_text("disagree about 1 thing")).to_be_visible()
    assert [(row.image.case, row.image.microns_per_pixel) for row in list_images(served_workspace)] == [("007", None)]
    page.get_by_text("Replace it").click()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Replaced: 1.")).to_be_visible()
    assert [(row.image.case, row.image.microns_per_pixel) for row in list_images(served_workspace)] == [("008", 2)]
    expect(page.get_by_role("spinbutton", name="µm per pixel")).to_have_value("")

    page.get_by_role("link", name="Export").click()
    page.get_by_role("button", name="Export 1 image").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        mask, unknown = (
            np.asarray(Image.open(io.BytesIO(archive.read(f"{inside}{NAME}_mask.png")))) for inside in ("", "ignore/")
        )
    assert mask[20:60, 10:50].all()
    assert (np.count_nonzero(mask), np.count_nonzero(unknown == 0)) == (1600, 1600 + 4500)


def test_an_upload_cannot_leave_its_folder(server):
    token = "b" * 32
    with httpx.Client(
        base_url=f"{server.url}/epith", headers=server.authorization, trust_env=False, timeout=60
    ) as client:
        assert client.put(f"/uploads/{token}", params={"path": "../../../up.png"}, content=b"x").status_code == 204
        assert client.put("/uploads/originals", params={"path": "a.png"}, content=b"x").status_code == 400
        assert client.put(f"/uploads/{token}", params={"path": ".."}, content=b"x").status_code == 400
        assert client.get("/exports/999").status_code == 404
    assert [path.parent.name for path in server.home.parent.rglob("up.png")] == [token]
