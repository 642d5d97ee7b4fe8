import cv2
import numpy as np
import pytest

from epith_core.images.pyramid import ArrayImage
from epith_core.images.reader import open_image
from epith_core.inference.magnification import estimate_microns_per_pixel

GLANDS_MICRONS = 0.62


@pytest.fixture(scope="module")
def glands(data):
    """From a set that no shipped network has seen."""
    return cv2.imread(data / "colon-glas/train/images/train_10.jpg", cv2.IMREAD_COLOR_RGB)


@pytest.mark.parametrize("truth", [0.2, 0.5, 1.0, 2.0, 5.0])
@pytest.mark.parametrize("expected", [None, 0.1, 8.0])
def test_the_estimate_is_near_the_truth_whatever_was_expected(glands, truth, expected):
    factor = GLANDS_MICRONS / truth
    shown = cv2.resize(glands, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    assert 1 / 1.5 < estimate_microns_per_pixel(ArrayImage(shown), expected) / truth < 1.5


def test_glass_and_a_scale_bar_around_the_tissue_do_not_move_it(glands):
    framed = cv2.copyMakeBorder(glands, 900, 300, 200, 1100, cv2.BORDER_CONSTANT, value=(243, 240, 242))
    cv2.rectangle(framed, (1200, 1500), (1900, 1530), (0, 0, 0), cv2.FILLED)
    cv2.putText(framed, "500 um", (1300, 1470), cv2.FONT_HERSHEY_SIMPLEX, 4, (0, 0, 0), 8)
    alone = estimate_microns_per_pixel(ArrayImage(glands))
    assert estimate_microns_per_pixel(ArrayImage(framed)) == pytest.approx(alone, rel=0.2)


def test_a_slide_that_is_mostly_glass_is_estimated(data):
    with open_image(data / "slides" / "oesophagus.tiff") as slide:
        assert estimate_microns_per_pixel(slide) == pytest.approx(slide.microns_per_pixel, rel=0.25)


def test_glass_and_a_tiny_picture_have_no_estimate(tissue):
    glass = np.random.default_rng(0).normal(240, 2, (600, 800, 3)).astype(np.uint8)
    assert estimate_microns_per_pixel(ArrayImage(glass)) is None
    assert estimate_microns_per_pixel(ArrayImage(tissue(900, 30))) is None
