import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from epith_core.geometry import Size
from epith_core.masks.outlines import to_polygons, to_raster
from epith_core.masks.raster import Raster


def assert_exact_round_trip(pixels):
    mask = Raster.from_array(pixels)
    polygons = to_polygons(mask)
    assert shapely.is_valid(shapely.MultiPolygon(polygons))
    assert sum(polygon.area for polygon in polygons) == pixels.sum()
    assert np.array_equal(to_raster(polygons, mask.size).read(), pixels)


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 30), st.sampled_from([0, 0.3, 0.5, 0.6, 0.8, 1]))
def test_any_mask_comes_back_exactly_from_valid_outlines(seed, width, height, density):
    assert_exact_round_trip(np.random.default_rng(seed).random((height, width)) < density)


@pytest.mark.parametrize(("seed", "shape"), [(0, (1100, 1050)), (1, (1024, 512)), (2, (513, 1025))])
def test_outlines_are_merged_across_chunks(blotches, seed, shape):
    assert_exact_round_trip(blotches(seed, shape))


def test_an_island_in_a_hole_keeps_its_own_hole():
    distance = np.maximum(*np.abs(np.mgrid[-7:8, -7:8]))
    assert_exact_round_trip(distance % 2 == 1)


def test_a_raster_filled_with_epithelium_is_one_rectangle():
    (polygon,) = to_polygons(Raster(Size(1300, 600), fill=1))
    assert polygon.equals(shapely.box(0, 0, 1300, 600))
    assert len(polygon.exterior.coords) == 5


@given(st.integers(0, 10**6))
def test_a_pixel_is_drawn_when_its_centre_is_inside(seed):
    random = np.random.default_rng(seed)
    shapes = [shapely.MultiPoint(random.uniform(-20, 70, (5, 2))).convex_hull for _ in range(3)]
    shapes[0] = shapes[0].difference(shapely.Point(25, 25).buffer(6.3))
    y, x = np.mgrid[:40, :50] + 0.5
    expected = shapely.contains_xy(shapely.union_all(shapes), x, y)
    assert np.array_equal(to_raster(shapes, Size(50, 40)).read(), expected)


def test_a_loop_drawn_twice_round_is_filled():
    square = [(0, 0), (10, 0), (10, 10), (0, 10)]
    assert to_raster([shapely.Polygon(square * 2)], Size(20, 20), value=3).read().sum() == 300


def test_nothing_is_drawn_for_no_shapes_or_shapes_outside():
    assert not to_raster([], Size(9, 9)).chunks
    assert not to_raster([shapely.Polygon(), shapely.box(20, 0, 30, 5), shapely.box(0, -9, 5, -1)], Size(9, 9)).chunks
