import csv
import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import cv2
import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement

from epith_core.cli import epith
from epith_core.masks.metrics import METRIC_NAMES
from tests.samples import tissue, write_png
from tests.store.record_release import RELEASED

ROOT = Path(__file__).parents[2]


def run(*arguments, status=0):
    result = CliRunner().invoke(epith, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_segment_and_score_agree_with_import_predict_and_export(workspace, tmp_path):
    pixels, band = tissue()
    picture, truth = write_png(tmp_path / "in" / "a.png", pixels), write_png(tmp_path / "in" / "a_mask.png", band)
    run("segment", picture, "--out", tmp_path / "out", "--mpp", 1.5)
    scores = json.loads(run("score", tmp_path / "out" / "a_mask.png", truth).stdout)

    run("import", tmp_path / "in", "--mpp", 1.5)
    assert "1 of 1" in run("predict").stdout
    assert "0 of 0" in run("predict").stdout
    run("export", "metrics", tmp_path / "metrics.csv")
    (row,) = csv.DictReader((tmp_path / "metrics.csv").read_text("utf-8-sig").splitlines())
    assert (row["image"], row["model"]) == ("a.png", "compact")
    assert {name: float(row[name]) if row[name] else None for name in METRIC_NAMES} == pytest.approx(
        {name: scores[name] for name in METRIC_NAMES}, abs=1e-5
    )


def test_segment_names_a_bad_file_does_the_rest_and_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "home"))
    first = write_png(tmp_path / "one" / "a.png", tissue(90, 70)[0])
    second = write_png(tmp_path / "two" / "a.png", tissue(37, 50)[0])
    (tmp_path / "cut.png").write_bytes(first.read_bytes()[:3000])
    result = run(
        "segment", first, tmp_path / "cut.png", tmp_path / "absent.png", second, "--out", tmp_path / "out", status=1
    )
    assert [line.split()[1] for line in result.stderr.splitlines()] == ["cut.png", "absent.png"]
    shapes = {path.name: cv2.imread(str(path), cv2.IMREAD_UNCHANGED).shape for path in tmp_path.glob("out/*.png")}
    assert shapes == {"a_mask.png": (70, 90), "a-2_mask.png": (50, 37)}
    assert not (tmp_path / "home").exists()


def test_a_trained_model_can_be_exported_imported_elsewhere_and_used(workspace, tmp_path, monkeypatch):
    pixels, band = tissue()
    picture, _ = write_png(tmp_path / "in" / "a.png", pixels), write_png(tmp_path / "in" / "masks" / "a.png", band)
    run("import", tmp_path / "in")
    assert "Too few cases to judge" in run("train", "--name", "ours", "--minutes", 0.01).stdout
    assert run("models").stdout.startswith("* compact")
    run("models", "export", "ours", tmp_path / "ours.safetensors")

    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "elsewhere"))
    assert run("models", "import", tmp_path / "ours.safetensors").stdout == "ours\n"
    run("models", "use", "ours")
    assert "* ours" in run("models").stdout
    run("segment", picture, "--model", "ours", "--out", tmp_path / "out")
    assert (tmp_path / "out" / "a_mask.png").exists()


def test_an_error_is_one_line_and_help_loads_nothing_heavy(workspace):
    script = "import atexit, sys; atexit.register(lambda: print('numpy' in sys.modules)); "
    script += "from epith_core.cli import main; main()"
    command = [sys.executable, "-c", script]
    assert subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout.endswith("False\n")
    failed = subprocess.run([*command, "predict", "--model", "nope"], capture_output=True, text=True, check=False)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert failed.stderr.startswith("Error: There is no model named nope")


@pytest.mark.parametrize(("name", "needed"), [("a.png", set()), ("a.jpg", set()), ("a.tif", {"tifffile"})])
def test_segmenting_a_picture_loads_only_what_its_format_needs(tmp_path, name, needed):
    cv2.imwrite(tmp_path / name, tissue()[0])
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from epith_core.cli import main; main()"
    command = [sys.executable, "-c", script, "segment", tmp_path / name, "--out", tmp_path]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    slow = {"sqlalchemy", "pandas", "scipy", "skimage", "sklearn", "shapely", "openslide", "tifffile", "streamlit"}
    assert loaded & slow == needed


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {
        pin.name: next(iter(pin.specifier)).version for pin in (Requirement(line) for line in lines if "==" in line)
    }
    ranges = list(map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]))
    assert {wanted.name for wanted in ranges} == set(pins)
    assert all(pins[wanted.name] in wanted.specifier for wanted in ranges)


def test_any_name_is_printed_whatever_the_code_page(tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "EPITH_HOME": str(tmp_path / "Łódź µ")}
    command = [sys.executable, "-c", "from epith_core.cli import main; main()", "restore", RELEASED / "0001.zip"]
    assert "Łódź µ" in subprocess.check_output(command, env=environment, encoding="utf-8")
