import io

import numpy as np
import pytest
from PIL import Image

from epith_core.geometry import Box, Size
from epith_core.masks.raster import Raster
from epith_core.ui.viewer.overlays import BLUE, GREEN, LAYERS, Window, inner, outlined
from epith_core.workspace.review.gestures import Brush, Ignore
from tests.review.scenes import SURE, UNSURE, boxes, distances, picture_scene, send

WHOLE = Window(0, Box(0, 0, 320, 240))
NOISE = Raster.from_array(np.random.default_rng(0).random((1300, 1101)) < 0.5)


def colours(scene, layer):
    return np.asarray(Image.open(io.BytesIO(LAYERS[layer](scene, WHOLE).png())).convert("RGBA"))


def test_green_and_blue_lie_side_by_side_where_they_agree(workspace):
    scene = picture_scene(workspace)
    scene.begin_draft()
    green, blue = colours(scene, "prediction"), colours(scene, "truth")
    assert not (green[..., 3] & blue[..., 3]).any()
    assert np.flatnonzero((green[70, :80] == (*GREEN, 255)).all(axis=1)).tolist() == [38, 39]
    assert np.flatnonzero((blue[70, :80] == (*BLUE, 255)).all(axis=1)).tolist() == [40, 41]


def test_errors_tell_extra_from_missed_and_leave_out_what_is_ignored(workspace):
    scene = picture_scene(workspace)
    assert LAYERS["errors"](scene, WHOLE) is None
    send(scene, Brush([(160, 180)], 12))
    send(scene, Brush([(80, 70), (240, 70)], 80, erase=True))
    send(scene, Ignore([(240, 70)], 60))
    values = LAYERS["errors"](scene, WHOLE).values
    assert np.array_equal(values == 1, boxes(SURE))
    assert np.array_equal(values == 2, distances((160, 180), WHOLE.box) <= 12)


def test_the_probability_layer_is_clear_on_glass_and_tells_sure_from_unsure(workspace):
    heat = colours(picture_scene(workspace), "probability")
    assert np.array_equal(heat[..., 3] > 0, boxes(SURE, UNSURE))
    assert heat[70, 80].tolist() != heat[70, 240].tolist()


@pytest.mark.parametrize("level", [1, 3, 9])
def test_a_coarse_level_samples_as_the_raster_does(level):
    whole = Window(level, NOISE.size.reduced(2**level).box)
    assert np.array_equal(inner(whole.read(NOISE)), NOISE.read(step=2**level))


@pytest.mark.parametrize("level", [-2, 0, 2])
def test_tiles_join_without_seams(level):
    box = Box(0, 0, 270, 300)

    def drawn(window):
        return outlined(window, window.read(NOISE), GREEN).values

    whole = drawn(Window(level, box))
    for tile in box.tiles(128):
        assert np.array_equal(drawn(Window(level, tile)), whole[tile.slices_in(box)])


def test_the_edge_of_the_image_is_no_outline():
    window = Window(0, Box(0, 0, 50, 40))
    assert not window.edge(window.read(Raster.from_array(np.ones((40, 50), bool)))).any()
    assert window.edge(window.read(Raster.from_array(boxes(Size(50, 40).box)))).any()
