import pandas as pd
import pytest

from epith_core.errors import InputError
from epith_core.store.images import ImageFilter
from epith_core.workspace.images.editing import CellEdit, Field, edit_cells
from epith_core.workspace.images.library import image_ids
from epith_core.workspace.images.own_columns import own_values, set_own_value
from tests.samples import add_picture


def test_a_sheet_of_cases_reaches_each_image_of_a_case_but_does_not_grade_them(lab, epith, stored):
    for name in "abc":
        lab(f"{name}.png")
    (lab.folder / "a patients.csv").write_text("Patient ID;Age;Diagnosis\nP1;34;CIN3\nP9;50;CIN1\n")
    (lab.folder / "images.csv").write_text("image,case\na,P1\nb,P1\nc,P2\n")
    assert "names cases that are not here: P9 (row 3)" in epith("import", lab.folder)
    own = {"Age": "34", "Diagnosis": "CIN3"}
    assert [(image.own_columns, image.grade) for image in stored()] == [(own, None), (own, None), (None, None)]


@pytest.mark.parametrize("table", ["metrics", "measurements", "images"])
def test_own_columns_come_back_in_each_table_and_filter_it(workspace, epith, tmp_path, table):
    for seed, hpv in enumerate(["16", "18"]):
        add_picture(workspace, f"{hpv}.png", seed=seed, with_truth=True, own_columns={"HPV": hpv, "case": "-3"})
    epith("export", table, tmp_path / "a.csv", "--where", "HPV=18")
    rows = pd.read_csv(tmp_path / "a.csv", dtype=str)[["image", "HPV", "case (own)"]]
    assert rows.drop_duplicates().to_numpy().tolist() == [["18.png", "18", "-3"]]


def test_a_column_added_to_an_exported_table_is_imported_and_its_results_are_not(workspace, epith, stored, tmp_path):
    add_picture(workspace, with_truth=True, own_columns={"HPV": "16"})
    epith("export", "metrics", tmp_path / "a.csv")
    pd.read_csv(tmp_path / "a.csv").assign(p16="block").to_csv(tmp_path / "a.csv", index=False)
    epith("import", "--labels", tmp_path / "a.csv")
    assert stored()[0].own_columns == {"HPV": "16", "p16": "block"}


def test_a_block_of_cells_is_stored_whole_or_not_at_all(workspace, stored):
    image = add_picture(workspace, mpp=1, case="P1")
    edits = [CellEdit(image.id, Field.CASE, None), CellEdit(image.id, "HPV", "16")]
    with pytest.raises(InputError, match="outside what Epith takes"):
        edit_cells(workspace, [*edits, CellEdit(image.id, Field.MICRONS, 99)])
    assert (stored()[0].case, stored()[0].own_columns) == ("P1", None)
    edit_cells(workspace, [*edits, CellEdit(image.id, Field.MICRONS, 0.5)])
    assert (stored()[0].case, stored()[0].own_columns, stored()[0].microns_per_pixel) == (None, {"HPV": "16"}, 0.5)


def test_any_heading_can_be_edited_and_filtered_by(workspace):
    heading, ids = 'Größe "x".y', [add_picture(workspace, seed=seed, width=16, height=16).id for seed in range(3)]
    set_own_value(workspace, ids[:2], heading, "10")
    set_own_value(workspace, ids[1:2], heading, " 9 ")
    assert own_values(workspace) == {heading: ["9", "10"]}
    assert image_ids(workspace, ImageFilter(own_values=((heading, ("9", "11")),))) == ids[1:2]
    set_own_value(workspace, ids, heading, "")
    assert own_values(workspace) == {}
