import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from epith_core.geometry import Box, Size
from epith_core.images.pyramid import ArrayImage
from epith_core.masks.mask import EPITHELIUM, IGNORED, PAINTED, apply_patch
from epith_core.masks.raster import Raster
from epith_core.masks.tools import brush, tidy
from epith_core.masks.tools.operations import ADD, ERASE
from epith_core.masks.tools.polygons import DrawnPolygon, redraw
from epith_core.masks.tools.wand import wand
from tests.review.scenes import boxes, distances
from tests.samples import tissue

SIZE = Size(700, 600)
points = st.tuples(st.floats(-50, 750), st.floats(-50, 650))


def after(pixels, patch_of):
    mask = Raster.from_array(pixels)
    apply_patch(mask, patch_of(mask))
    return mask.read()


@given(points, points, st.floats(1, 80))
def test_a_stroke_covers_the_pixels_within_its_radius(start, end, radius):
    centres = np.stack(np.mgrid[:600, :700][::-1], axis=-1) + 0.5 - start
    along = np.subtract(end, start)
    share = np.clip(centres @ along / max(along @ along, 1e-12), 0, 1)
    distance = np.linalg.norm(centres - share[..., None] * along, axis=-1)
    painted = brush.stroke(SIZE, [start, end], radius, 1).read() > 0
    assert painted[distance < radius - 0.05].all()
    assert not painted[distance > radius + 0.05].any()


def test_the_smallest_dab_still_paints_the_pixel_under_it():
    assert np.argwhere(brush.stroke(SIZE, [(10.5, 20.4)], 0.01, 1).read()).tolist() == [[20, 10]]
    assert brush.stroke(SIZE, [(10.01, 20.01)], 0.01, 1).read()[20, 10]


def test_only_a_closed_loop_is_filled_and_only_when_asked():
    loop = [(100, 100), (600, 100), (600, 550), (100, 550), (100, 105)]
    assert brush.stroke(SIZE, loop, 5, 1, fill_loops=True).read()[100:550, 100:600].all()
    assert not brush.stroke(SIZE, loop, 5, 1).read()[110:540, 110:590].any()
    assert not brush.stroke(SIZE, loop[:-1], 5, 1, fill_loops=True).read()[110:540, 110:590].any()


def test_the_wand_stops_at_the_edge_of_the_tissue_under_it():
    pixels, band = tissue(700, 400)
    path = [(x, 400 * (0.45 + 0.1 * np.sin(x / 70)) - 45) for x in range(100, 600, 5)]
    for radius in (70, 140):
        found = wand(Size(700, 400), ArrayImage(pixels).read, path, radius, 1).read() > 0
        brushed = brush.stroke(Size(700, 400), path, radius, 1).read() > 0
        assert (brushed & ~band).sum() > 0.2 * brushed.sum()
        assert (found & ~band).sum() < 0.02 * found.sum()
        assert (found & band).sum() > 0.85 * (brushed & band).sum()


def test_the_wand_does_nothing_beside_the_image():
    assert not wand(SIZE, ArrayImage(tissue(*SIZE)[0]).read, [(-30, -30), (-5, 900)], 40, 1).chunks


def test_tidying_keeps_what_is_large_painted_or_out_of_view():
    small, large, painted, cut = Box(10, 10, 14, 14), Box(30, 10, 60, 40), Box(70, 10, 74, 14), Box(98, 10, 102, 14)
    view, spots, by_hand = (
        shapely.box(0, 0, 100, 100),
        boxes(small, large, painted, cut),
        boxes(painted) * np.uint8(PAINTED),
    )
    without_specks = after(spots | by_hand, lambda mask: tidy.remove_specks(mask, view, 50))
    assert np.array_equal(without_specks & EPITHELIUM, boxes(large, painted, cut))
    without_holes = after(~spots | by_hand, lambda mask: tidy.fill_holes(mask, view, 50))
    assert np.array_equal(without_holes & EPITHELIUM, ~boxes(large, painted, cut))


def test_filling_takes_the_hole_under_the_click_and_not_one_around_it():
    island, inner_hole = Box(60, 60, 140, 140), Box(90, 90, 110, 110)
    ring = boxes(Box(10, 10, 200, 200)) & ~boxes(Box(20, 20, 190, 190))
    pixels = ring | boxes(island) & ~boxes(inner_hole)
    assert np.array_equal(after(pixels, lambda mask: tidy.fill_hole_at(mask, 95, 95)) & 1, ring | boxes(island))
    assert not tidy.fill_hole_at(Raster.from_array(pixels), 300, 5).chunks


def test_moving_a_polygon_restores_what_it_covered_and_keeps_other_edits():
    def square(left, erases=False):
        return DrawnPolygon(np.array([(left, 10), (left + 30, 10), (left + 30, 40), (left, 40)], float), erases)

    original = Raster.from_array(boxes(Box(0, 0, 20, 50)) | boxes(Box(15, 0, 25, 50)) * np.uint8(IGNORED))
    mask = original.copy()
    apply_patch(mask, redraw(original, [], [square(10, erases=True)]))
    assert not (mask.read()[10:40, 10:40] & EPITHELIUM).any()
    elsewhere = brush.stroke(mask.size, [(200, 200)], 9, ADD)
    apply_patch(mask, elsewhere)
    apply_patch(mask, redraw(original, [square(10, erases=True)], [square(100), square(120, erases=True)]))

    expected = original.copy()
    apply_patch(expected, brush.rectangle(mask.size, Box(100, 10, 130, 40), ADD))
    apply_patch(expected, brush.rectangle(mask.size, Box(120, 10, 150, 40), ERASE))
    expected = expected.read() | (distances((200, 200), mask.size.box) <= 9) * np.uint8(EPITHELIUM | PAINTED)
    assert np.array_equal(mask.read(), expected)
