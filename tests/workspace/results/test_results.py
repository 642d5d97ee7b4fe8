import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from epith_core.grading.rulings import Ruling, RulingKind
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNREVIEWED, label_bits
from epith_core.masks.raster import Raster
from epith_core.scale import Scale
from epith_core.store.images import ImageFilter
from epith_core.workspace.exporting.table_files import table_xlsx
from epith_core.workspace.grading.measuring import outlined
from epith_core.workspace.grading.pieces import ruled_pieces, save_ruling
from epith_core.workspace.images.library import add_image, describe_image, examine, get_image
from epith_core.workspace.images.scales import set_scale
from epith_core.workspace.results.measuring import measure_results
from epith_core.workspace.results.plots import Plot
from epith_core.workspace.results.tables import Results
from tests.samples import add_picture, write_png


@pytest.fixture
def strip(workspace, tmp_path):
    """Adds a picture 300 px high: 100 of glass, a strip of epithelium, and stroma."""

    def add(name, width=480, thickness=60, mpp=1, edit=lambda flags: None, **details):
        random, flags = np.random.default_rng(list(name.encode())), np.zeros((300, width), np.uint8)
        flags[100 : 100 + thickness] = EPITHELIUM
        pixels = np.where(flags[..., None], (170, 110, 180), (232, 165, 200)) + random.normal(0, 6, (300, width, 3))
        pixels[:100] = 244
        edit(flags)
        path = write_png(tmp_path / name, pixels.clip(0, 255).astype(np.uint8))
        candidate = examine(workspace, path, scale=Scale(mpp), estimate=False)
        candidate.image.scale_checked = True
        return add_image(workspace, candidate, author="a", batch="b", truth=Raster.from_array(flags), **details)

    return add


def measured(workspace, wanted=None):
    assert measure_results(workspace) == []
    return Results(workspace, wanted, whole_cases=True)


def test_a_row_has_the_areas_and_lengths_that_were_drawn(workspace, strip, epith, tmp_path):
    def label(flags):
        flags[100:160, :120] |= label_bits(Label.CIN3)

    strip("a.png", mpp=2, edit=label, case="007", own_columns={"HPV": "16"})
    epith("export", "images", tmp_path / "a.csv")
    row = pd.read_csv(tmp_path / "a.csv", dtype={"case": str}).iloc[0]
    assert (row.case, row.outline, row.region, row.HPV) == ("007", "approved truth", "whole", 16)
    assert (row.epithelium_area_mm2, row.epithelium_area_px) == (0.1152, 480 * 60)
    assert (row.cin3_area_mm2, row.cin3_share, row.cin1_share, row.unlabelled_share) == (0.0288, 0.25, 0, 0.75)
    assert row.tissue_area_mm2 == pytest.approx(480 * 200 * 4e-6, rel=0.03)
    assert (row.thickness_um, row.strip_length_mm) == (pytest.approx(120, rel=0.03), pytest.approx(0.96, rel=0.1))


def test_a_case_sums_areas_weights_means_by_length_and_never_gives_a_partial_sum(workspace, strip):
    strip("long.png", 900, 40, case="P1", grade="CIN3", own_columns={"site": "ecto", "age": "34"})
    worst = strip("short.png", 300, 60, 2, case="P1", grade="Carcinoma", own_columns={"site": "endo"})
    strip("known.png", case="P2")
    strip("uncalibrated.png", mpp=None, case="P2")
    strip("outlined.png", case="P3")
    add_picture(workspace, "new.png", mpp=1, case="P3")
    strip("alone.png")
    results = measured(workspace)
    images, (first, second, third, alone) = results.images[:2], results.cases.itertuples()
    assert (first.Index, first.cin_grade, first.site, first.age) == (worst.id, "Carcinoma", "ecto; endo", "34")
    assert first.epithelium_area_mm2 == pytest.approx((900 * 40 + 300 * 60 * 4) / 1e6)
    assert first.thickness_um == pytest.approx(np.average(images.thickness_um, weights=images.strip_length_mm))
    assert pd.isna([first.epithelium_area_px, first.incomplete, first.cin3_share]).all()
    assert (second.incomplete, third.incomplete) == ("1 of 2 images not calibrated", "1 of 2 images not outlined")
    assert results.cases[1:3].filter(regex="_(mm|um)").isna().all(axis=None)
    assert (alone.image_names, alone.epithelium_area_px) == ("alone.png", 480 * 60)
    assert measured(workspace, ImageFilter("long")).cases.images.tolist() == [2]


@pytest.mark.parametrize(
    ("flag", "place", "region", "share"),
    [
        (IGNORED, np.s_[:, :240], "all but ignored areas", 0.5),
        (UNREVIEWED, np.s_[:, :240], "reviewed regions", 0.5),
        (UNREVIEWED, np.r_[:100, 160:300], "outlined areas only", 0.2),
    ],
)
def test_a_row_covers_only_what_is_known_and_says_so(workspace, strip, flag, place, region, share):
    def hide(flags):
        flags[place] |= flag

    strip("a.png", edit=hide)
    row = measured(workspace).images.iloc[0]
    assert (row.region, row.region_share) == (region, share)
    assert pd.isna(row.epithelium_share) if share == 0.2 else row.epithelium_share == pytest.approx(0.3, abs=0.02)


def test_an_outline_is_measured_again_only_when_it_its_scale_or_a_ruling_changes(workspace, strip):
    image = strip("a.png")
    assert Results(workspace).images.incomplete.tolist() == ["not measured"]

    def exclude():
        (piece,) = ruled_pieces(workspace, outlined(workspace, get_image(workspace, image.id)))
        save_ruling(workspace, image.id, Ruling.on(piece, RulingKind.EXCLUDE_PIECE, piece.anchor), "reviewer-a")

    empty = Raster.from_array(np.zeros((300, 480), bool))
    for change, column, value in (
        (lambda: set_scale(workspace, [image.id], Scale(2)), "epithelium_area_mm2", 0.1152),
        (exclude, "segments", 0),
        (lambda: describe_image(workspace, image.id, author="a", truth=empty), "strip_length_mm", 0),
    ):
        assert measured(workspace).unmeasured_ids == []
        change()
        assert Results(workspace).unmeasured_ids == [image.id]
        assert measured(workspace).images[column].tolist() == [value]
    (workspace.home / image.location).unlink()
    assert measure_results(workspace) == []


def test_predictions_give_rows_too_and_an_empty_workspace_gives_none(workspace, epith, tmp_path):
    epith("export", "cases", tmp_path / "a.xlsx")
    assert pd.read_excel(tmp_path / "a.xlsx").empty
    add_picture(workspace, mpp=1, case="=1+1", own_columns={"age": "34", "code": "007"})
    epith("predict")
    header, row = openpyxl.load_workbook(io.BytesIO(table_xlsx(measured(workspace).cases))).active
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert [cells[name].value for name in ("outline", "model", "age", "code")] == ["prediction", "compact", 34, "007"]
    assert (cells["case"].value, cells["case"].data_type) == ("=1+1", "s")


def test_a_plot_has_a_point_for_each_case_in_groups_or_along_a_number():
    cases = pd.DataFrame(
        {
            "case": [f"P{number}" for number in range(8)],
            "cin_grade": ["CIN3", "Normal", None, "CIN3"] * 2,
            "thickness_um": [1, 2, 3, 4, 5, 6, 7, None],
            "age": list(map(str, range(30, 38))),
            "$p16$": ["<b>", "$x$"] * 4,
        }
    ).assign(outline="prediction", image_names="")
    plot = Plot.of(cases, "thickness_um", "cin_grade")
    assert plot.groups["median"].to_dict() == {"Normal": 4, "CIN3": 4, "Not graded": 5}
    assert (plot.points.x.round().tolist(), plot.left_out) == ([1, 0, 2, 1, 1, 0, 2], 1)
    assert Plot.of(cases, "thickness_um", "age").points.x.tolist() == list(range(30, 37))
    assert b">$x$</text>" in Plot.of(cases, "thickness_um", "$p16$").picture("svg")
    assert Image.open(io.BytesIO(plot.picture("png"))).size == (1650, 1080)
