import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from epith_core.errors import InputError
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, IGNORED, label_bits
from epith_core.masks.raster import Raster
from epith_core.workspace.images.library import describe_image
from tests.samples import add_picture, tissue, write_png


def listed(folder):
    return pd.read_csv(folder / "manifest.csv", dtype={"case": str, "HPV": str})


def test_tiles_are_all_those_with_enough_known_epithelium_and_match_their_masks(workspace, epith, tmp_path):
    image = add_picture(workspace, mpp=0.5, case="007", grade="CIN2", own_columns={"HPV": "16"})
    pixels, band = tissue()
    flags = band.astype(np.uint8)
    flags[:, :40] |= IGNORED
    describe_image(workspace, image.id, author="importer", truth=Raster.from_array(flags))
    epith("export", "tiles", tmp_path / "out", "--size", 32)
    table, known = listed(tmp_path / "out"), flags == EPITHELIUM
    shares = known[:224].reshape(7, 32, 10, 32).mean(axis=(1, 3))
    assert set(zip(table.top // 32, table.left // 32, strict=True)) == set(map(tuple, np.argwhere(shares >= 0.5)))
    assert table[["case", "split", "label", "HPV"]].drop_duplicates().to_numpy().tolist() == [
        ["007", "train", "CIN2", "16"]
    ]
    for row in table.to_dict("records"):
        place = np.s_[row["top"] : row["top"] + 32, row["left"] : row["left"] + 32]
        assert np.array_equal(Image.open(tmp_path / "out" / row["file"]), pixels[place])
        assert np.array_equal(Image.open(tmp_path / "out" / row["mask"]), known[place] * 255)
        assert (tmp_path / "out" / row["file"].replace("images", "ignore")).exists() == (row["left"] < 40)


def test_a_second_export_leaves_none_of_the_firsts_tiles_and_nothing_of_a_persons(workspace, epith, tmp_path):
    add_picture(workspace, with_truth=True, mpp=0.5)
    out = tmp_path / "out"
    epith("export", "tiles", out, "--size", 32)
    (out / "images" / "mine.png").write_bytes(b"mine")
    epith("export", "tiles", out, "--size", 32, "--mpp", 1)
    table = listed(out)
    assert set(table.width) == {64}
    assert {f"images/{path.name}" for path in out.glob("images/*")} == {*table.file, "images/mine.png"}
    with pytest.raises(InputError, match="holds tiles"):
        epith("export", "segments", out)


def test_a_tile_takes_the_label_that_covers_it_and_never_another_stretchs_grade(workspace, epith, tmp_path):
    image = add_picture(workspace, mpp=1, grade="CIN3")
    flags = np.full((240, 320), EPITHELIUM, np.uint8)
    flags[:, :110] |= label_bits(Label.CIN3)
    describe_image(workspace, image.id, author="importer", truth=Raster.from_array(flags))
    epith("export", "tiles", tmp_path / "out", "--size", 160)
    assert listed(tmp_path / "out").label.tolist() == ["CIN3", "Epithelium"]


def test_predictions_are_cut_too_and_a_case_keeps_one_split(workspace, epith, data, tmp_path):
    epith("import", *(data / "squamous/test/images").glob("morphea_x[28]*"), "--case", "P1", "--mpp", 1.05)
    epith("predict")
    epith("export", "tiles", tmp_path / "out", "--size", 64)
    table = listed(tmp_path / "out")
    assert (table.image.nunique(), set(table.split), set(table.outline)) == (2, {"train"}, {"prediction of compact"})


@pytest.mark.parametrize("turns", [0, 1, 2])
def test_segments_are_base_down_however_the_strip_lies(epith, tmp_path, turns):
    pixels, _ = tissue(900, 400)
    pixels[:] = pixels[-1, -1]
    pixels[:140], pixels[140:200], pixels[200:260] = 245, (225, 170, 215), (110, 60, 150)
    for x in range(5, 900, 14):
        for y in range(148, 258, 14):
            cv2.circle(pixels, (x, y), 3, (70, 35, 120), -1)
    mask = np.zeros((400, 900), bool)
    mask[140:260] = True
    write_png(tmp_path / "in" / "a.png", np.rot90(pixels, turns))
    write_png(tmp_path / "in" / "a_mask.png", np.rot90(mask, turns))
    epith("import", tmp_path / "in", "--mpp", 1)
    epith("export", "segments", tmp_path / "out")
    table = listed(tmp_path / "out")
    assert len(table) >= 8
    for file in table.file:
        green = np.asarray(Image.open(tmp_path / "out" / file))[..., 1]
        assert len(green) == pytest.approx(120, abs=4)
        assert green[:50].mean() > green[70:115].mean() + 50
