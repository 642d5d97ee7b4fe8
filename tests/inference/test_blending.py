from dataclasses import replace

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from epith_core.geometry import Size
from epith_core.images.pyramid import ArrayImage
from epith_core.inference.blending import Blending
from epith_core.inference.predict import predict_with
from epith_core.networks.network import Network
from epith_core.networks.tile_rules import TileRules

RULES = TileRules(output_stride=4, alignment=16, margin=16, values_a_pixel=1, blended_window_px=128)


@given(width=st.integers(1, 900), height=st.integers(1, 900))
def test_the_windows_fit_and_their_weights_add_up_to_one(width, height):
    blending = Blending.of(Size(width, height), RULES)
    whole = blending.windows()[0].union(blending.windows()[-1]).scaled(1 / 4)
    total = np.zeros(whole.shape)
    for window in blending.windows():
        assert max(window.size) <= 128 and not any(edge % 16 for edge in window)
        assert not window.intersect(Size(width, height).box).is_empty
        total[window.scaled(1 / 4).slices_in(whole)] += blending.weights(window, 4)
    assert 4 * whole.width >= width and 4 * whole.height >= height
    assert np.allclose(total, 1)


class JudgesTheWholeWindow(Network):
    rules = RULES

    def forward(self, pixels):
        return torch.full_like(pixels[:, :1, ::4, ::4], 1) * -3 * pixels[:, 1].mean()


def test_windows_that_disagree_fade_into_each_other(stand_in):
    pixels = np.full((100, 224, 3), (220, 100, 200), np.uint8)
    pixels[:, 112:, 1] = 180
    row = predict_with(stand_in(JudgesTheWholeWindow()), ArrayImage(pixels), 1.0).probability.raster.read()[5]
    steps = np.diff(row.astype(int))
    assert row[0] - row[-1] > 100
    assert steps.min() > -20 and steps.max() <= 0


def test_a_screened_model_runs_only_where_the_default_model_sees_a_chance(stand_in):
    runner, smooth = stand_in(JudgesTheWholeWindow()), ArrayImage(np.full((200, 200, 3), (230, 150, 210), np.uint8))
    assert predict_with(runner, smooth, 1.0).probability.raster.read().min() > 128
    runner.model = replace(runner.model, card=replace(runner.model.card, screened=True))
    assert not predict_with(runner, smooth, 1.0).probability.raster.chunks
