import json

import numpy as np
import pytest
import shapely
from PIL import Image

from epith_core.errors import InputError
from tests.samples import write_png


@pytest.fixture
def columns(tmp_path):
    """Writes a mask of 10 rows whose chosen columns are white."""

    def write(start, stop, width=20):
        pixels = np.zeros((10, width), bool)
        pixels[:, start:stop] = True
        return write_png(tmp_path / f"{start}-{stop}-{width}.png", pixels)

    return write


def test_it_prints_the_metrics_of_the_pixels_that_are_not_ignored(epith, columns, stored):
    figures = json.loads(epith("score", columns(0, 8), columns(0, 12), "--ignore", columns(0, 4)))
    assert [figures[name] for name in ("jaccard", "precision", "pixel_accuracy", "hausdorff95_px")] == [0.5, 1, 0.75, 4]
    assert not stored()


def test_white_is_epithelium_in_a_prediction_even_where_the_truth_ignores_it(epith, columns, tmp_path):
    Image.fromarray(np.tile(np.repeat(np.uint8([1, 255, 0, 0]), 5), (10, 1))).save(tmp_path / "truth.png")
    printed = epith("score", columns(0, 8), tmp_path / "truth.png", "--epithelium", 1, "--ignore-class", 255)
    assert json.loads(printed)["jaccard"] == 1


def test_an_undefined_metric_is_null(epith, columns):
    figures = json.loads(epith("score", columns(0, 0), columns(0, 0)))
    assert (figures["dice"], figures["mean_distance_px"], figures["pixel_accuracy"]) == (None, None, 1)


def test_masks_of_two_sizes_are_refused_with_both(epith, columns):
    with pytest.raises(InputError, match=r"0-5-20\.png is 20 × 10 px and 0-5-21\.png is 21 × 10 px"):
        epith("score", columns(0, 5), columns(0, 5, 21))


def test_outlines_alone_give_no_metric_that_needs_the_images_size(epith, tmp_path, slide):
    paths = tmp_path / "a.geojson", tmp_path / "b.geojson"
    for path, right in zip(paths, (400, 800), strict=True):
        path.write_text(shapely.to_geojson(shapely.box(0, 0, right, 400)))
    alone, placed = (json.loads(epith("score", *paths, *options)) for options in ([], ["--image", slide]))
    assert (alone["jaccard"], alone["pixel_accuracy"]) == (0.5, None)
    assert (placed["jaccard"], placed["pixel_accuracy"]) == (0.5, pytest.approx(1 - 400**2 / 12288 / 8192))
