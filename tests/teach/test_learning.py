"""The method, on a generated band of epithelium and a prediction that the test chooses."""

import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from benchmarks.teach_reviewer import add_stroke
from epith_core.cli import epith
from epith_core.images.pyramid import ArrayImage
from epith_core.inference.teaching.carrying import Precedent
from epith_core.inference.teaching.correction import Correction, Start
from epith_core.inference.teaching.features import Scenery
from epith_core.inference.teaching.marks import IS_EPITHELIUM, IS_OTHER, MOST_POINTS, points_of
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.masks.settings import OutlineSettings
from tests.samples import tissue, write_png

PIXELS, BAND = tissue(900, 300)
ON_BAND, ON_STROMA = ((60, 160), (140, 160), IS_EPITHELIUM), ((60, 280), (140, 280), IS_OTHER)
FOUND = 0.6
"""A Dice that no outline reaches by keeping to the strokes' surroundings, or by marking everything."""


def doubtful(model, pixels=PIXELS, microns_per_pixel=1.0, **options):
    """A prediction that finds nothing, and is not sure."""
    probability = ProbabilityMap(Raster.from_array(np.full(pixels.shape[:2], 80, np.uint8)), 1)
    return Scenery(ArrayImage(pixels), model, microns_per_pixel, probability, **options)


def marks(*lines, shape=BAND.shape, width=20):
    pixels = np.zeros(shape, np.uint8)
    for start, end, value in lines:
        cv2.line(pixels, start, end, value, width)
    return Raster.from_array(pixels)


def taught(scenery, strokes, *carried, mask=None, predicted=None, **options):
    nothing = Raster(scenery.source.size)
    start = Start(mask or nothing, predicted or nothing, 1, OutlineSettings())
    return Correction(scenery, start, strokes, carried, **options).outline().read() > 0


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.fixture(scope="module")
def scenery(default_model):
    return doubtful(default_model)


@pytest.mark.parametrize(("microns_per_pixel", "cell_um"), [(0.5, 4), (1.0, 4), (1.6, 6.4), (3.0, 8)])
def test_a_small_picture_gets_finer_cells_but_none_finer_than_its_pixels_allow(
    default_model, microns_per_pixel, cell_um
):
    scenery = doubtful(default_model, microns_per_pixel=microns_per_pixel)
    assert scenery.cell_um == pytest.approx(cell_um)


def test_two_strokes_find_the_same_tissue_far_away(scenery):
    assert dice(taught(scenery, marks(ON_BAND, ON_STROMA))[:, 500:], BAND[:, 500:]) > FOUND


def test_a_lesson_kept_near_its_strokes_changes_nothing_far_away(scenery):
    found = taught(scenery, marks(ON_BAND, ON_STROMA), near_only=True)
    assert dice(found[:, :220], BAND[:, :220]) > FOUND
    assert not found[:, 360:].any()


def test_what_a_reviewer_has_removed_does_not_come_back_far_from_the_strokes(scenery):
    found = taught(scenery, marks(ON_BAND, ON_STROMA), predicted=Raster.from_array(BAND))
    assert found[:, :220][BAND[:, :220]].mean() > FOUND
    assert not (found & BAND)[:, 360:].any()


def test_every_pixel_of_a_stroke_is_kept_even_against_the_evidence(scenery):
    strokes = marks(ON_BAND, ((50, 150), (400, 151), IS_OTHER), ((899, 299), (899, 299), IS_EPITHELIUM), width=1)
    drawn = strokes.read()
    assert np.array_equal(taught(scenery, strokes)[drawn > 0], drawn[drawn > 0] == IS_EPITHELIUM)


def test_a_lesson_carries_to_another_picture(default_model, scenery):
    pixels, band = tissue(400, 300, seed=3)
    carried = Precedent.of(scenery, Raster.from_array(BAND), marks(ON_BAND, ON_STROMA), 1)
    assert dice(taught(doubtful(default_model, pixels), marks(shape=band.shape), carried), band) > FOUND


def test_a_model_of_another_kind_can_be_taught(untrained, scenery):
    strokes = marks(ON_BAND, ON_STROMA)
    assert np.array_equal(taught(doubtful(untrained("epithnet-16")), strokes), taught(scenery, strokes))


def test_tiles_join_without_a_seam(default_model):
    tiled = doubtful(default_model, microns_per_pixel=0.9, tile_cells=64)
    found, seam = taught(tiled, marks(ON_BAND, ON_STROMA)), round(64 * tiled.cell_px)
    assert len(tiled.tiles) == 2
    assert dice(found, BAND) > FOUND
    assert np.diff(found[:, seam - 2 : seam + 2], axis=1).sum(0).max() <= 4


@pytest.mark.parametrize("shape", [(1, 1), (3, 700)])
def test_pictures_smaller_than_a_cell_can_be_taught(default_model, shape):
    scenery = doubtful(default_model, PIXELS[: shape[0], : shape[1]].copy())
    assert taught(scenery, marks(((0, 0), (0, 0), IS_EPITHELIUM), shape=shape))[0, 0]


def test_a_flood_of_paint_becomes_a_bounded_number_of_points_of_both_kinds():
    pixels = np.full((1100, 1100), IS_OTHER, np.uint8)
    pixels[510:514, 510:514] = IS_EPITHELIUM
    points = points_of(Raster.from_array(pixels), 1.0)
    assert 50 < len(points.signs) <= MOST_POINTS
    assert np.abs(points.places_um[points.signs > 0] - 512).max() < 2


@pytest.mark.parametrize("microns_per_pixel", [0.5, 2.0])
def test_the_simulated_reviewer_keeps_to_the_largest_error_and_to_the_size_allowed(microns_per_pixel):
    shown, strokes = np.zeros_like(BAND), np.zeros(BAND.shape, np.uint8)
    shown[280:, :100] = True
    add_stroke(strokes, shown, BAND, np.ones_like(BAND), microns_per_pixel)
    assert BAND[strokes > 0].all() and strokes.max() == IS_EPITHELIUM
    assert 1400 < np.count_nonzero(strokes) * microns_per_pixel**2 <= 100 * 20


def segment(tmp_path, *arguments):
    image = write_png(tmp_path / "band.png", PIXELS[:, :320])
    result = CliRunner().invoke(epith, ["segment", str(image), "--out", str(tmp_path), *map(str, arguments)])
    return result, cv2.imread(tmp_path / "band_mask.png", cv2.IMREAD_GRAYSCALE) if result.exit_code == 0 else None


def test_segment_learns_the_same_from_strokes_on_any_background(tmp_path):
    strokes, masks = marks(ON_BAND, ON_STROMA, shape=(300, 320)).read(), []
    on_image = np.dstack([PIXELS[:, :320], np.full(strokes.shape, 255, np.uint8)])
    for background in (np.zeros_like(on_image), np.zeros_like(on_image) + np.uint8([0, 0, 0, 255]), on_image):
        background[strokes == IS_EPITHELIUM], background[strokes == IS_OTHER] = (34, 177, 76, 255), (237, 28, 36, 255)
        Image.fromarray(background).save(tmp_path / "strokes.png")
        masks.append(segment(tmp_path, "--teach", tmp_path / "strokes.png")[1])
    assert all(np.array_equal(mask, masks[0]) for mask in masks)
    assert np.array_equal(masks[0][strokes > 0], 255 * (strokes[strokes > 0] == IS_EPITHELIUM))
    assert np.count_nonzero((masks[0] != segment(tmp_path)[1]) & (strokes == 0))
    assert segment(tmp_path, "--teach", tmp_path / "strokes.png", "--format", "geojson")[0].exit_code == 0
    assert json.loads((tmp_path / "band.geojson").read_text())["features"]


@pytest.mark.parametrize(("shape", "words"), [((300, 320), "has no strokes"), ((300, 200), "Draw on a copy")])
def test_segment_refuses_a_strokes_picture_that_is_empty_or_of_another_shape(tmp_path, shape, words):
    result, _ = segment(tmp_path, "--teach", write_png(tmp_path / "strokes.png", np.zeros(shape, bool)))
    assert result.exit_code == 1
    assert "strokes.png" in result.output and words in result.output
