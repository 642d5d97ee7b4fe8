import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

import epith_core
from epith_core import EpithError, measure, open_workspace, score, segment
from tests.samples import add_picture, tissue, write_png

NAME = "morphea_x8810_y1920"


@pytest.fixture(scope="module")
def files(data):
    return data / f"squamous/test/images/{NAME}.jpg", data / f"squamous/test/masks/{NAME}.png"


@pytest.fixture(scope="module")
def result(files):
    return segment(files[0], 1.05)


def test_importing_loads_no_library():
    code = "import sys, epith_core as e; e.segment, e.score; print({'numpy', 'PIL', 'sqlalchemy'} & {*sys.modules})"
    run = subprocess.run([sys.executable, "-c", code], cwd=Path(epith_core.__file__).parents[1], capture_output=True)
    assert run.stdout.strip() == b"set()"


def test_every_kind_of_input_gives_the_commands_mask_and_no_workspace(tmp_path, monkeypatch, epith, files):
    picture = Image.open(files[0]).crop((0, 0, 1001, 400))
    picture.save(tmp_path / "a.png")
    epith("segment", tmp_path / "a.png", "--mpp", 1.05, "--out", tmp_path)
    expected, pixels = np.asarray(Image.open(tmp_path / "a_mask.png")) > 0, np.asarray(picture)
    monkeypatch.setenv("EPITH_HOME", str(tmp_path / "untouched"))
    for image in (str(tmp_path / "a.png"), picture.convert("RGBA"), pixels, pixels / 255, pixels.astype("u2") << 8):
        mask = segment(image, microns_per_pixel=1.05).mask
        assert expected.any() and mask.dtype == bool and np.array_equal(mask, expected)
    with pytest.raises(EpithError, match="no workspace"):
        open_workspace()
    assert not (tmp_path / "untouched").exists()


def test_a_results_parts_agree(result, files):
    assert sum(polygon.area for polygon in result.outlines) == result.mask.sum()
    assert shapely.from_geojson(json.dumps(result.geojson)).area == result.mask.sum()
    assert ((result.probability > 0.5) == result.mask).mean() > 0.99
    region = result.region(-10, 100, 600, 300)
    assert np.array_equal(region.mask[:, 10:], result.mask[100:400, :590]) and not region.mask[:, :10].any()
    assert np.array_equal(region.probability[:, 10:], result.probability[100:400, :590])
    assert max(Image.open(io.BytesIO(result._repr_png_())).size) == 1000


def test_scores_are_the_commands_for_any_kind_of_mask(result, files, epith, tmp_path):
    expected = json.loads(epith("score", write_png(tmp_path / "a.png", result.mask), files[1]))
    truth = Image.open(files[1])
    for pair in ((result.mask, np.asarray(truth)), (result, files[1]), (tmp_path / "a.png", truth)):
        assert score(*pair).items() >= expected.items()
    assert score(result, truth)["hausdorff95_um"] == expected["hausdorff95_px"] * 1.05
    assert score(result, truth, ignore=result.mask != (np.asarray(truth) > 0))["dice"] == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: segment(np.zeros((3, 50, 60), np.uint8)), "rows × columns × RGB"),
        (lambda: score(np.eye(4) * 0.3, np.eye(4)), "0 and one other value"),
        (lambda: score(np.eye(4), np.arange(16).reshape(4, 4)), "0 and one other value"),
        (lambda: score(np.eye(4), np.eye(5)), "must be one size"),
        (lambda: measure(tissue()[0], np.eye(4), 1), "the image needs 320 × 240"),
    ],
)
def test_what_cannot_be_right_is_refused(call, cause):
    with pytest.raises(EpithError, match=cause):
        call()


def test_a_slide_is_read_by_region_only(slide):
    result = segment(slide)
    assert result.region(4000, 4000, 2048, 1024, downsample=4).image.shape == (256, 512, 3)
    with pytest.raises(EpithError, match="region"):
        result.mask  # noqa: B018


def test_the_manuals_examples_run(workspace, files, data, tmp_path, monkeypatch):
    add_picture(workspace, with_truth=True, mpp=1, case="P1", own_columns={"HPV": "16"})
    monkeypatch.chdir(tmp_path)
    for source, name in zip(files, ("biopsy.png", "truth.png"), strict=True):
        Image.open(source).crop((0, 0, 1001, 703)).save(name)
    for name in ("slide.svs", "biopsy.svs"):
        Path(name).symlink_to(data / "slides/cmu-1-small-region.svs")
    pages = Path(epith_core.__file__).parents[1].glob("docs/*.md")
    examples = {page.name: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL) for page in pages}
    assert examples["python.md"]
    del examples["server.md"]  # It needs a cluster.
    for blocks in examples.values():
        exec("\n".join(blocks), {})
