import csv
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from epith_core.geometry import Box
from epith_core.images.pyramid import ArrayImage
from epith_core.images.reader import open_image
from epith_core.images.tissue import find_tissue
from tests.samples import tissue


def tissue_in(image, microns_per_pixel):
    with ThreadPoolExecutor(1) as readers:
        return find_tissue(image, microns_per_pixel, readers)


@pytest.mark.parametrize("colour", [(255, 255, 255), (243, 243, 243), (235, 225, 200), (236, 228, 238)])
def test_noisy_unevenly_lit_glass_with_dust_is_not_tissue(colour):
    light = np.linspace(0.9, 1, 800)[:, None, None] * colour
    glass = (light + np.random.default_rng(0).normal(0, 2, (800, 800, 3))).clip(0, 255).astype(np.uint8)
    glass[400:410, 400:410] = (90, 60, 110)
    assert not tissue_in(ArrayImage(glass), 1).cells.any()


@pytest.mark.parametrize("grey", [False, True])
def test_epithelium_is_found_at_a_quarter_of_its_stain(data, grey):
    folder = data / "squamous" / "train"
    for row in list(csv.DictReader((folder / "index.csv").read_text().splitlines()))[::3]:
        pixels = cv2.imread(folder / "images" / row["image"], cv2.IMREAD_COLOR_RGB)
        faded = cv2.convertScaleAbs(pixels[..., [1, 1, 1]] if grey else pixels, alpha=0.25, beta=184)
        image, truth = ArrayImage(faded), cv2.imread((folder / "masks" / row["image"]).with_suffix(".png"), 0) > 0
        found = tissue_in(image, float(row["microns_per_pixel"])).read(image.size.box, 1)
        assert found[truth].sum() >= 0.99 * truth.sum()


def marked(pixels, colour):
    pixels = pixels.copy()
    cv2.rectangle(pixels, (40, 720), (440, 750), colour, -1)
    cv2.putText(pixels, "200 um", (40, 690), cv2.FONT_HERSHEY_SIMPLEX, 3, colour, 8)
    return cv2.arrowedLine(pixels, (700, 700), (420, 420), colour, 24, cv2.LINE_AA)


@pytest.mark.parametrize("colour", [(255, 0, 0), (255, 255, 0), (237, 125, 49), (112, 48, 160), (255, 170, 200)])
def test_coloured_marks_do_not_hide_the_tissue_of_a_grey_picture(colour):
    pixels = np.full((800, 800, 3), 243, np.uint8)
    pixels[:400, :400] = tissue(400, 400)[0][..., 1:2]
    assert tissue_in(ArrayImage(marked(pixels, colour)), 1).read(Box(0, 0, 400, 400), 1).mean() > 0.99


@pytest.mark.parametrize("colour", [(255, 0, 0), (255, 0, 255), (0, 0, 255), (0, 255, 0)])
def test_bars_and_arrows_on_glass_are_not_tissue_and_those_on_tissue_leave_no_hole(colour):
    pixels = np.full((800, 800, 3), 243, np.uint8)
    pixels[:400] = tissue(800, 400)[0]
    cv2.rectangle(pixels, (40, 720), (440, 750), colour, -1)
    cv2.arrowedLine(pixels, (700, 700), (500, 200), colour, 24)
    found = tissue_in(ArrayImage(pixels), 1).read(Box(0, 0, 800, 800), 1)
    assert found[:330].all()
    assert not found[450:].any()


def test_a_lumen_is_tissue_and_a_transparent_hole_is_not():
    pixels = np.full((400, 400, 3), (200, 120, 190), np.uint8)
    pixels[40:160, 40:160], pixels[240:360, 240:360] = 244, 255
    found = tissue_in(ArrayImage(pixels), 1).read(Box(0, 0, 400, 400), 1)
    assert found[:240].all()
    assert not found[240:360, 240:360].any()


def test_most_of_a_real_slide_is_skipped(data):
    with open_image(data / "slides" / "oesophagus.tiff") as slide:
        tissue = tissue_in(slide, slide.microns_per_pixel)
    assert 0.07 < tissue.cells.mean() < 0.12
