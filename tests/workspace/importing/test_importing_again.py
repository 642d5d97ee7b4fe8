"""What is stored changes only when the user says so."""

import os
import shutil

import numpy as np
import pytest

from epith_core.errors import MissingError
from epith_core.masks.mask import IGNORED
from epith_core.workspace import jobs
from epith_core.workspace.images.library import set_case
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.importing.importer import Import
from epith_core.workspace.importing.job import Agreement, queue_import
from epith_core.workspace.importing.plan import Verdict, consent_to
from epith_core.workspace.importing.planning import Planner
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.jobs.lanes import run_next


def test_another_case_or_scale_is_a_conflict_and_an_empty_field_is_not(lab, epith, stored):
    lab("a.png")
    epith("import", lab.folder, "--case", "P1")
    epith("import", lab.folder, "--case", "P1", "--mpp", 0.5)
    again = ["import", lab.folder, "--case", "P2", "--mpp", 2]
    assert "case P2: in conflict with P1" in epith(*again, "--dry-run", status=1)
    assert "case P2: replaces P1" in epith(*again, "--dry-run", "--replace")
    assert "a.png: its µm per pixel is 0.5, and this import gives 2." in epith(*again, status=1)
    assert (stored()[0].case, stored()[0].microns_per_pixel) == ("P1", 0.5)
    assert "Replaced: 2." in epith(*again, "--replace")
    assert (stored()[0].case, stored()[0].microns_per_pixel) == ("P2", 2)


def test_a_second_sheet_fills_what_is_empty_and_overrules_nothing(lab, epith, stored):
    lab("a.png")
    (lab.folder / "s.csv").write_text("image,grade,HPV\na,CIN1,16\n")
    epith("import", lab.folder)
    (lab.folder / "s.csv").write_text("image,grade,HPV,case,Age\na,CIN3,18,P1,40\n")
    epith("import", "--labels", lab.folder / "s.csv", status=1)
    assert (stored()[0].grade, stored()[0].case, stored()[0].own_columns) == ("CIN1", "P1", {"HPV": "16", "Age": "40"})


def test_copies_of_one_file_with_different_rows_get_neither(lab, epith, stored):
    lab("a.png")
    shutil.copy(lab.folder / "a.png", lab.folder / "b.png")
    (lab.folder / "s.csv").write_text("image,grade,case\na,CIN1,P1\nb,CIN3,P1\n")
    assert "disagree about the grade of a.png" in epith("import", lab.folder, "--replace", status=1)
    assert [(image.grade, image.case) for image in stored()] == [(None, "P1")]


def test_the_right_mask_can_be_brought_back_and_an_empty_file_blanks_nothing(lab, epith, truths):
    right, wrong = lab("in/a.png", "in/a_mask.png"), lab(None, "wrong/a_mask.png")
    (lab.folder / "a.geojson").write_text("[]")
    epith("import", lab.folder / "in")
    for other in ("wrong", "a.geojson"):
        assert "its mask is version 1" in epith("import", lab.folder / other, status=1)
        assert np.array_equal(truths()["a.png"], right)
    for folder, band in (("wrong", wrong), ("in", right)):
        epith("import", lab.folder / folder, "--replace")
        assert np.array_equal(truths()["a.png"], band)


def test_a_mask_that_comes_alone_keeps_the_ignored_areas(lab, epith, truths):
    lab("in/a.png", "in/a_mask.png")
    ignored, band = lab(None, "in/ignore/a.png"), lab(None, "new/a_mask.png")
    epith("import", lab.folder / "in")
    assert "Masks: 0." in epith("import", lab.folder / "in" / "a_mask.png")
    epith("import", lab.folder / "new", "--replace")
    assert np.array_equal(truths()["a.png"], band + ignored * IGNORED)


def test_importing_without_in_place_makes_the_copy(lab, epith, stored, workspace):
    lab("a.png")
    epith("import", lab.folder, "--in-place")
    assert "Files copied or found again: 1." in epith("import", lab.folder)
    shutil.rmtree(lab.folder)
    assert open_source(workspace, stored()[0]).size == (64, 48)


def test_a_file_replaced_by_one_of_its_size_and_date_is_noticed(lab, epith, stored, workspace, tmp_path):
    lab("a.bmp", "a_mask.png")
    epith("import", lab.folder, "--in-place")
    path, image = lab.folder / "a.bmp", stored()[0]
    content, dates = path.read_bytes(), (path.stat().st_atime_ns, path.stat().st_mtime_ns)
    lab("a.bmp")
    os.utime(path, ns=dates)
    with pytest.raises(MissingError, match="another file has taken its place"):
        open_source(workspace, image)
    assert "Another file has taken the place" in epith("export", "masks", tmp_path / "out")
    path.write_bytes(content)
    assert open_source(workspace, image).size == (64, 48)


def test_a_job_replaces_only_the_conflicts_that_were_chosen_and_seen(lab, epith, stored, workspace, tmp_path):
    lab("a.png"), lab("b.png"), lab("c.png")
    epith("import", lab.folder, "--case", "P1")
    request = ImportRequest((lab.folder,), case="P2")
    plan = Planner(workspace).plan(request, tmp_path)
    first, _, third = (change.key for change in plan.changes(Verdict.CONFLICT))
    job = queue_import(workspace, request, "a", "Importing", agreement=Agreement.to(plan, [first, third]))
    set_case(workspace, [stored()[2].id], "P3"), lab("late.png")
    run_next(workspace, "files")
    assert [image.case for image in stored()] == ["P2", "P1", "P3"]
    result = jobs.get_job(workspace, job.id).result
    assert [line.split(":")[0] for line in result["failures"]] == ["c.png", "late.png", "late.png"]
    assert "Replaced: 1." in result["summary"]


def test_what_changes_between_the_plan_and_the_import_is_left_alone(lab, epith, stored, workspace, tmp_path):
    lab("a.png")
    epith("import", lab.folder)
    lab("b.png")
    plan = Planner(workspace).plan(ImportRequest((lab.folder,), case="P1"), tmp_path)
    set_case(workspace, [stored()[0].id], "P2"), lab("b.png")
    failures = Import(workspace, "a", consent_to(replacing=True)).run(plan).failures
    assert [line[:17] for line in failures] == ["a.png was changed", "b.png has changed"]
    assert [(image.name, image.case) for image in stored()] == [("a.png", "P2")]
