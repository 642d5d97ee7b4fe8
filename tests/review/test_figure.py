import io

import numpy as np
import pytest
from PIL import Image

from epith_core.errors import InputError
from epith_core.ui.viewer.figure import View, figure_png
from epith_core.ui.viewer.overlays import BLUE, truth_layer
from epith_core.workspace.review.scene import Scene, Shown
from tests.samples import add_picture, tissue


@pytest.fixture
def figure(workspace):
    def draw(view, mpp=None, *, with_truth=True):
        image = add_picture(workspace, with_truth=True, mpp=mpp)
        scene = Scene.of(workspace, Shown(image.id, image.content_hash, "reviewer-a"))
        png = figure_png(scene, view, lambda window: [truth_layer(scene, window)] * with_truth)
        return np.asarray(Image.open(io.BytesIO(png)))

    return draw


def test_a_turned_view_is_cut_to_the_image_and_an_uncalibrated_one_has_no_bar(figure):
    pixels = figure(View(160, 120, 900, 500, 90, 1), with_truth=False)
    assert pixels.shape == (2400, 1800, 3)
    reduced = np.asarray(Image.fromarray(pixels).resize((240, 320), Image.BOX), float)
    assert np.abs(reduced - np.rot90(tissue()[0], -1)).mean() < 2


def test_the_outline_lies_on_its_tissue_over_a_legend_and_a_true_bar(figure):
    pixels = figure(View(200, 120, 120, 120, 0, 1), mpp=2)
    rows, columns = np.nonzero((pixels[:2400] == BLUE).all(axis=2))
    assert len(rows) > 2400 and tissue()[1][60 + rows // 20, 140 + columns // 20].all()
    strip = pixels[2400:]
    assert (strip == BLUE).all(axis=2).any()
    bar = (strip == 0).all(axis=2)[len(strip) // 2, ::-1]
    assert np.argmin(bar[np.argmax(bar) :]) == 200  # 20 µm, at 0.1 µm a pixel.


def test_a_view_of_nothing_is_refused(figure):
    with pytest.raises(InputError, match="None of the image"):
        figure(View(900, 120, 100, 100, 0, 1))
