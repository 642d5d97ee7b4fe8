from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from epith_core.geometry import Size
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.masks.settings import PRESETS


def cleaned(pixels, microns_per_pixel=1.0, **settings):
    probability = ProbabilityMap(Raster.from_array(pixels * np.uint8(255)), 1)
    chosen = replace(PRESETS["none"], **settings)
    return outline_mask(probability, probability.raster.size, 1, microns_per_pixel, chosen).read().astype(bool)


@pytest.mark.parametrize(("cell", "downsample"), [(7.9, 1), (2.0, 1), (15.8, 2), (0.9, 2)])
def test_skipping_chunks_gives_the_same_mask_as_thresholding_everything(cell, downsample):
    image = Size(1700 * downsample, 1100)
    shape = image.reduced(cell).box.shape
    values = np.zeros(shape, np.uint8)
    values[:, : shape[1] // 3] = 255
    values[shape[0] // 2 :, shape[1] // 2 :] = np.random.default_rng(0).integers(0, 256)
    values[2:9, round(1024 * downsample / cell) - 1] = 255
    probability, size = ProbabilityMap(Raster.from_array(values), cell), image.reduced(downsample)
    mask = outline_mask(probability, size, downsample, 1.0, replace(PRESETS["none"], threshold=0.1))
    assert np.array_equal(mask.read(), probability.read(size.box, downsample) / 255 >= 0.1)


def test_specks_and_pinholes_go_by_their_area_in_microns():
    pixels = np.zeros((700, 700), bool)
    pixels[100:600, 100:600] = True
    pixels[200:230, 200:230] = False
    expected = pixels.copy()
    pixels[505:520, 505:520] = False
    pixels[10:25, 505:520] = True
    assert np.array_equal(cleaned(pixels, 0.5, min_object_um2=100, max_hole_um2=100), expected)
    assert np.array_equal(cleaned(pixels, 1.0, min_object_um2=100, max_hole_um2=100), pixels)


def test_the_largest_object_is_judged_whole_not_chunk_by_chunk():
    pixels = np.zeros((600, 700), bool)
    pixels[492:532, 492:532] = True
    expected = pixels.copy()
    pixels[:30, :30] = True
    assert np.array_equal(cleaned(pixels, largest_only=True), expected)


def test_dilation_is_round_and_crosses_into_empty_chunks():
    pixels = np.zeros((600, 700), bool)
    pixels[500:511, 490:512] = True
    assert np.array_equal(cleaned(pixels, 0.5, dilate_um=2.6), ndimage.distance_transform_edt(~pixels) <= 5.2)


def test_bezier_smoothing_flattens_a_ragged_edge_and_keeps_the_images_corners():
    y, x = np.mgrid[:200, :600]
    smoothed = cleaned(y < 100 + 3 * np.sign(np.sin(x * 1.3)), bezier=True)
    assert smoothed[:96].all()
    assert not smoothed[104:].any()
    assert np.abs(np.diff(smoothed.sum(axis=0))).sum() < 250  # It was about 1,490.


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_leaves_glass_empty(preset):
    assert not outline_mask(ProbabilityMap(Raster(Size(1, 1)), 8), Size(1, 1), 1, 1.0, PRESETS[preset]).chunks
