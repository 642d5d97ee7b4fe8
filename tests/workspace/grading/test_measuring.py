import csv
import io
import json
import random
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from epith_core.cli import epith
from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import PieceStatus
from epith_core.grading.rulings import segment_toggled
from epith_core.grading.suggestions import suggest
from epith_core.grading.table import rows
from epith_core.grading.validation import FOUR_TIERS
from epith_core.masks.labels import Label
from epith_core.masks.mask import label_bits
from epith_core.masks.raster import Raster
from epith_core.scale import Scale
from epith_core.store.tables import Image
from epith_core.workspace import jobs
from epith_core.workspace.grading.grader import graded_segments, last_training, train_grader
from epith_core.workspace.grading.job import queue_grader_training
from epith_core.workspace.grading.measuring import is_measured, measured
from epith_core.workspace.images.library import delete_image, describe_image
from epith_core.workspace.images.scales import set_scale
from epith_core.workspace.jobs.lanes import run_next
from epith_core.workspace.readings.grade_log import save_grade
from tests.grading import strips
from tests.grading.library import add_drawn, add_graded_cases, add_strip, pieces_of, rule, subject_of
from tests.grading.strips import Strip
from tests.samples import write_png


def two_strips():
    """A long normal strip above a short one of CIN3."""
    drawn = [
        Strip(length=440, grade=Grade.NORMAL, size=(480, 240)),
        Strip(length=220, grade=Grade.CIN3, size=(480, 240)),
    ]
    (top, top_mask, _), (bottom, bottom_mask, _) = (strip.draw() for strip in drawn)
    return np.vstack([top, bottom[::-1]]), np.vstack([top_mask, bottom_mask[::-1]])


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_measurements_are_kept_until_the_outline_or_the_scale_changes(workspace):
    pixels, mask, _ = Strip().draw()
    image = add_drawn(workspace, pixels, mask)
    fresh = measured(workspace, subject_of(workspace, image))
    assert is_measured(workspace, subject_of(workspace, image))
    assert list(rows("", pieces_of(workspace, image), 1)) == list(rows("", fresh, 1))

    set_scale(workspace, [image.id], Scale(0.8))
    assert not is_measured(workspace, subject_of(workspace, image))
    pieces_of(workspace, image)
    describe_image(workspace, image.id, author="reviewer-a", truth=Raster.from_array(mask & np.roll(mask, 20, axis=0)))
    assert pieces_of(workspace, image)[0].segments[4].chords_px[0] == pytest.approx(70, abs=1)

    delete_image(workspace, image.id)
    assert not list(workspace.home.rglob("*.measured"))


def test_labels_teach_their_own_segments_and_an_images_grade_stands_in_only_without_them():
    pixels, mask = two_strips()
    focus = np.zeros_like(mask)
    focus[:240, :108] = True
    plain = strips.measured(pixels, mask)
    labelled = strips.measured(pixels, mask * (focus * np.uint8(label_bits(Label.CIN2)) | 1))

    def taught(pieces, grade, side=500):
        found = graded_segments(
            Image(width=side, height=side, grade=grade), pieces, has_graded_labels=pieces is labelled
        )
        return [(grade, len(segments)) for grade, segments in found]

    assert taught(plain, Grade.CIN3) == [(Grade.CIN3, 20)]
    assert taught(labelled, Grade.CIN3) == taught(labelled, Grade.CIN2, 20_000) == [(Grade.CIN2, 2)]
    assert taught(plain, Grade.CIN3, 20_000) == taught(plain, Grade.CARCINOMA) == []
    assert taught(plain, Grade.NORMAL, 20_000) == [(Grade.NORMAL, 20)]


def test_grades_are_learned_and_shuffled_ones_turn_suggestions_off(workspace):
    images = add_graded_cases(workspace, 20)
    job = queue_grader_training(workspace)
    run_next(workspace, "train")
    assert jobs.get_job(workspace, job.id).state == jobs.State.DONE
    training = last_training(workspace)
    assert training.validation.exact_accuracy >= 0.9

    for grade in FOUR_TIERS:
        unseen = Strip(grade=grade, radius=300, degrees=130, thickness=105, seed=99).measured()
        assert suggest(training.grader, unseen, 1.0).grade == grade
    assert suggest(training.grader, Strip(thickness=250, nucleus_radius=8).measured(), 1.0) is None
    focal = Strip(grade=Grade.NORMAL, foci=((48, 144, Grade.CIN3),), thickness=100, seed=98)
    suggestion = suggest(training.grader, focal.measured(), 1.0)
    assert [(each.first, each.last, each.grade) for each in suggestion.stretches] == [
        (1, 6, Grade.NORMAL),
        (7, 8, Grade.CIN3),
        (9, 10, Grade.NORMAL),
    ]
    assert suggestion.grade == Grade.CIN3

    for image, other in zip(images, random.Random(0).sample(images, len(images)), strict=True):
        save_grade(workspace, image.id, Grade(other.grade), "reviewer-a")
    result = CliRunner().invoke(epith, ["train-grader"])
    assert result.exit_code == 0
    assert "Suggestions are off" in result.output
    assert "5 Normal, 5 CIN1, 5 CIN2, 5 CIN3" in result.output
    assert last_training(workspace).grader is None


def test_training_says_what_it_left_out_and_a_foreign_grader_file_is_refused(workspace):
    with pytest.raises(InputError, match="No image has a CIN grade"):
        train_grader(workspace)
    add_drawn(workspace, Strip().draw()[0], None, grade=Grade.CIN1)
    training, _ = train_grader(workspace)
    assert training.notices == ("Graded images with no outline, left out: 1.",)

    path = workspace.home / "models" / "cin-grader.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="another version"):
        last_training(workspace)
    path.write_bytes(b"\x80\x04not JSON")
    with pytest.raises(InputError, match="damaged"):
        last_training(workspace)


def test_the_export_has_microns_only_where_calibrated_and_no_numbers_for_what_is_excluded(workspace, tmp_path):
    image = add_strip(workspace, Strip(thickness=100), "=SUM(1).png", mpp=0.5, case="007", grade=Grade.CIN1)
    add_strip(workspace, Strip(thickness=100, seed=1), "bare.png", mpp=None)
    (piece,) = pieces_of(workspace, image)
    rule(workspace, image, piece, segment_toggled(piece, piece.segments[0]))
    assert CliRunner().invoke(epith, ["export", "measurements", str(tmp_path / "out.csv")]).exit_code == 0
    excluded, calibrated, *_, bare = lines = table((tmp_path / "out.csv").read_text("utf-8-sig"))
    assert len(lines) == 20
    assert (excluded["status"], excluded["thickness_px"]) == (PieceStatus.EXCLUDED, "")
    assert [calibrated[name] for name in ("image", "case", "cin_grade")] == ["'=SUM(1).png", "007", "CIN1"]
    assert float(calibrated["thickness_um"]) == pytest.approx(50, rel=0.02)
    assert float(calibrated["lower_nuclei_per_mm2"]) == pytest.approx(
        4 * float(calibrated["lower_nuclei_per_megapixel"]), rel=1e-3
    )
    assert (bare["thickness_um"], round(float(bare["thickness_px"]))) == ("", 100)


def test_measure_prints_a_row_a_segment_reports_the_rest_and_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "home"))
    pixels, mask, _ = Strip(thickness=120).draw()
    mask[290:340, 40:90] = mask[300:312, 200:440] = True
    command = [
        "measure",
        str(write_png(tmp_path / "a.png", pixels)),
        "--mask",
        str(write_png(tmp_path / "m.png", mask)),
    ]
    result = CliRunner().invoke(epith, [*command, "--mpp", "0.5"])
    assert result.exit_code == 0
    assert [float(row["thickness_um"]) for row in table(result.stdout)] == pytest.approx([60] * 10, rel=0.02)
    assert "not measurable: island" in result.stderr
    assert "single-layered lining" in result.stderr
    with_linings = CliRunner().invoke(epith, [*command, "--linings"])
    assert len(table(with_linings.stdout)) == 20
    assert "has no scale" in with_linings.stderr
    assert not (tmp_path / "home").exists()


def test_reading_cached_measurements_and_suggesting_load_no_heavy_library():
    script = "import sys, epith_core.ui.grading.panel, epith_core.ui.grading.grader_section; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"skimage", "sklearn", "scipy", "torch"} & set(loaded)
