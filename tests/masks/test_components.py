import numpy as np
import pytest
from scipy import ndimage

from epith_core.geometry import Box, Size
from epith_core.masks.components import holes, object_at, objects
from epith_core.masks.mask import PAINTED, UNREVIEWED
from epith_core.masks.raster import Raster


@pytest.mark.parametrize("seed", range(4))
def test_objects_and_holes_match_labelling_the_whole_array(blotches, seed):
    pixels = blotches(seed)
    mask = Raster.from_array(pixels * np.uint8(1 | PAINTED))
    enclosed = ndimage.binary_fill_holes(pixels) & ~pixels
    for found, (labels, count) in [
        (objects(mask), ndimage.label(pixels, np.ones((3, 3)))),
        (holes(mask), ndimage.label(enclosed)),
    ]:
        areas = np.bincount(labels.ravel())
        boxes = [Box(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labels)]
        assert len(found) == count
        assert sorted(zip(found.areas_px, map(found.box, range(count)), strict=True)) == sorted(
            zip(areas[1:], boxes, strict=True)
        )
        assert np.array_equal(found.select(found.areas_px < 300).read(), (areas < 300)[labels] & (labels > 0))


@pytest.mark.parametrize("seed", range(3))
def test_the_object_on_a_pixel_is_followed_across_chunks(blotches, seed):
    pixels = blotches(seed)
    labels, _ = ndimage.label(pixels, np.ones((3, 3)))
    largest = labels == np.bincount(labels[pixels]).argmax()
    y, x = np.argwhere(largest)[-1].tolist()
    assert np.array_equal(object_at(Raster.from_array(pixels), x, y).read(), largest)


@pytest.mark.parametrize("corner", [np.eye(2, dtype=np.uint8), np.eye(2, dtype=np.uint8)[::-1]])
def test_pixels_that_meet_at_the_corner_of_four_chunks_are_one_object(corner):
    mask = Raster(Size(2000, 2000), UNREVIEWED)
    mask.write(Box(511, 511, 513, 513), corner)
    assert objects(mask).areas_px.tolist() == [2]
    assert len(holes(mask)) == 0


def test_there_is_no_object_on_background_or_outside():
    mask = Raster.from_array(np.eye(4, dtype=np.uint8))
    assert not object_at(mask, 1, 0).chunks
    assert not object_at(mask, -3, 9).chunks
    assert len(objects(Raster(Size(5, 5)))) == 0
