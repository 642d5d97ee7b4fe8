"""After any sequence of imports and exports, the workspace has changed by exactly what the plans said."""

import random
import shutil

import numpy as np
import pytest

from epith_core.scale import Scale
from epith_core.workspace.exporting.exporter import Export
from epith_core.workspace.exporting.request import ExportRequest, Format, Source
from epith_core.workspace.images.library import all_images
from epith_core.workspace.importing.importer import Import
from epith_core.workspace.importing.plan import Aspect, Verdict, consent_to
from epith_core.workspace.importing.planning import Planner
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.readings.truth import truth_mask
from tests.samples import tissue, write_png

STEPS = 25
PICTURES = [tissue(32, 24, seed)[0] for seed in range(5)]
MASKS = [np.tri(24, 32, shift, bool) for shift in (-30, -8, 0, 8)]


def facts(workspace):
    """All that an import can change, by image and aspect."""
    found = {}
    for image in all_images(workspace):
        truth = truth_mask(workspace, image)
        values = {
            (Aspect.IMAGE, ""): True,
            (Aspect.FILE, ""): not image.in_place or None,
            (Aspect.TRUTH, ""): truth and truth.read().tobytes(),
            (Aspect.CASE, ""): image.case,
            (Aspect.GRADE, ""): image.grade,
            (Aspect.MICRONS, ""): image.microns_per_pixel,
            (Aspect.MAGNIFICATION, ""): image.magnification,
            **{(Aspect.OWN_COLUMN, heading): text for heading, text in (image.own_columns or {}).items()},
        }
        found |= {(image.content_hash, *key): value for key, value in values.items() if value is not None}
    return found


def promised(plan, before, replacing):
    """The facts that the plan promises. Its verdicts are checked against the facts before."""
    after = dict(before)
    for each in plan.images:
        if each.is_new and not each.in_place:
            after[each.image.content_hash, Aspect.FILE, ""] = True
        for change in each.changes:
            key = each.image.content_hash, change.aspect, change.heading
            value = change.value.read().tobytes() if change.aspect == Aspect.TRUTH else change.value or True
            is_there = key in before
            assert change.verdict == (
                (Verdict.UNCHANGED if before[key] == value else Verdict.CONFLICT) if is_there else Verdict.ADDED
            )
            if replacing or not is_there:
                after[key] = value
    return after


def random_request(chance, root):
    rows = ["image,case,grade,mpp,HPV"]
    for name in chance.sample(["P1/1", "P1/2", "P2/1", "3"], chance.randint(1, 3)):
        if chance.random() < 0.6:
            write_png(root / f"{name}.png", chance.choice(PICTURES))
        for ending, share in (("mask", 0.6), ("ignore", 0.2)):
            if chance.random() < share:
                write_png(root / f"{name}_{ending}.png", chance.choice(MASKS))
        cells = (chance.choice(["", *each]) for each in (["A", "B"], ["CIN1", "CIN3"], ["0.5", "2"], ["16", "18"]))
        rows.append(",".join([name, *cells]))
    root.mkdir(exist_ok=True)
    if chance.random() < 0.6:
        (root / "sheet.csv").write_text("\n".join(rows))
    scale = Scale(chance.choice([None, None, 0.5]), chance.choice([None, None, 10.0, 20.0]))
    return ImportRequest((root,), scale=scale, case=chance.choice([None, "A"]), in_place=chance.random() < 0.4)


@pytest.mark.parametrize("seed", range(3))
def test_the_workspace_changes_by_exactly_what_the_plans_said(workspace, tmp_path, seed):
    chance, out, verdicts = random.Random(seed), tmp_path / "out", set()
    planner = Planner(workspace, estimates_scales=False)
    theirs = write_png(out / "3_mask.png", MASKS[1])
    their_bytes = theirs.read_bytes()
    for step in range(STEPS):
        before = facts(workspace)
        if chance.random() < 0.25:
            request = ExportRequest(chance.choice([Format.PNG, Format.GEOJSON]), Source.TRUTH)
            for folder in (out, fresh := tmp_path / "fresh"):
                Export(workspace, request).to_folder(folder)
            back = planner.plan(ImportRequest((fresh,)), tmp_path)
            assert [change.verdict for each in back.images for change in each.changes] == [
                Verdict.UNCHANGED for key in before if key[1] == Aspect.TRUTH
            ]
            assert (facts(workspace), theirs.read_bytes()) == (before, their_bytes)
            shutil.rmtree(fresh)
            continue
        request = ImportRequest((out,)) if chance.random() < 0.15 else random_request(chance, tmp_path / f"in {step}")
        plan, replacing = planner.plan(request, tmp_path), chance.random() < 0.4
        assert facts(workspace) == before
        expected = promised(plan, before, replacing)
        assert Import(workspace, "a", consent_to(replacing=replacing)).run(plan).failures == []
        assert facts(workspace) == expected
        verdicts |= {change.verdict for each in plan.images for change in each.changes}
    assert verdicts == set(Verdict)
