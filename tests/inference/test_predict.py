import copy
import os
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from epith_core.errors import Cancelled, EpithError, InputError
from epith_core.geometry import Box, Size
from epith_core.images.pyramid import ArrayImage
from epith_core.images.reader import open_image
from epith_core.images.tissue import Tissue
from epith_core.inference.device import PLAIN_CPU
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import cached_model, predict, predict_with
from epith_core.inference.tile_plan import TilePlan
from epith_core.inference.tiling import Tiling
from epith_core.networks.colour import network_input
from epith_core.networks.network import Network
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.networks.tile_rules import TileRules


def probability(runner, pixels, most_pixels):
    runner, shares = copy.copy(runner), []
    runner.most_pixels = most_pixels
    prediction = predict_with(runner, ArrayImage(pixels), runner.model.card.microns_per_pixel, shares.append)
    return prediction.probability.raster.read().astype(int), len(set(shares)) - 1


def one_pass(model, pixels):
    network, (height, width) = model.network, pixels.shape[:2]
    border, stride = Tiling.of(Size(width, height), network.rules).border, network.rules.output_stride
    pads = [(border, border + -side % network.rules.alignment) for side in (height, width)]
    rgb = torch.from_numpy(np.pad(pixels, [*pads, (0, 0)], "symmetric"))[None].permute(0, 3, 1, 2)
    cells = network(network_input(rgb, model.card, float(pixels.max())))[0, 0].sigmoid().numpy() * 255
    return cells[border // stride :, border // stride :][: -(-height // stride), : -(-width // stride)]


@pytest.mark.parametrize(
    ("architecture", "fields", "size"),
    [
        ("compact", {}, (401, 333)),
        ("epithnet-64", {}, (131, 70)),
        ("epithnet-mc", {"output_stride": 8}, (131, 70)),
        ("epithnet-16", {"evaluation": "patches", "normalisation": "brightest", "colour_spaces": ("lab",)}, (101, 50)),
        ("unet-64", {"evaluation": "patches", "output_stride": 1}, (133, 50)),
        ("breast-unet", {"output_stride": 1}, (197, 20)),
    ],
)
def test_tiles_give_what_one_pass_gives_to_the_last_cell(untrained, default_model, tissue, architecture, fields, size):
    model, pixels = default_model if architecture == "compact" else untrained(architecture, **fields), tissue(*size)
    tiled, count = probability(FloatRunner(model, PLAIN_CPU), pixels, 360**2 if architecture == "compact" else 1)
    assert count > 1
    assert np.abs(tiled - one_pass(model, pixels)).max() <= 0.51


@given(seed=st.integers(0, 10**6), share=st.sampled_from([0.02, 0.3, 1]), most=st.integers(352**2, 2000**2))
def test_a_plan_covers_what_is_wanted_within_the_memory_limit(seed, share, most):
    tiling = Tiling(Box(0, 0, 1500, 1001), 16, 128, 16)
    tissue = Tissue((np.random.default_rng(seed).random((21, 30)) < share).view(np.uint8), 50)
    plan, wanted = TilePlan(tiling, tissue, 1), tissue.read(tiling.image, 1)
    left = wanted.copy()
    for tile in plan.tiles(most):
        window = plan.window(tile)
        assert window.size.area <= most
        assert window.intersect(tile) == tile
        assert all(edge % 16 == 0 for edge in (*tile, *window))
        seen, near = (wanted[box.intersect(tiling.image).slices_in(tiling.image)] for box in (window, tile.grow(128)))
        assert seen.sum() == near.sum()
        left[tile.slices_in(tiling.image)] = 0
        plan.tick_off(tile)
    assert not left.any()
    assert plan.cells_left == 0


def test_leaving_out_the_glass_around_tissue_hardly_moves_the_outline(default_model, tissue):
    pixels = np.full((600, 700, 3), 242, np.uint8)
    pixels[170:410, 210:510] = tissue(300, 240)
    fitted, _ = probability(FloatRunner(default_model, PLAIN_CPU), pixels, 10**7)
    fitted, whole = (each[43:102, 53:127] > 127.5 for each in (fitted, one_pass(default_model, pixels)))
    assert (fitted != whole).sum() < 0.01 * whole.sum()


class MarksEverything(Network):
    """Stands for a device that runs out of memory on windows over `room` pixels."""

    rules = TileRules(output_stride=4, alignment=4, margin=8, values_a_pixel=50)

    def __init__(self, room=10**9):
        super().__init__()
        self.room = room

    def forward(self, pixels):
        if pixels[0, 0].numel() > self.room:
            torch.empty(2**60, dtype=torch.uint8)
        return torch.full_like(pixels[:, :1, ::4, ::4], 20)


@pytest.fixture
def marked(stand_in):
    def run(source, microns_per_pixel=1.0, progress=lambda _share: None, **options):
        runner = stand_in(MarksEverything(**options))
        return predict_with(runner, source, microns_per_pixel, progress).probability.read(source.size.box)

    return run


def test_running_out_of_memory_leads_to_smaller_tiles_and_then_to_a_message(marked, tissue):
    assert marked(ArrayImage(tissue(500, 400)), room=150**2).min() == 255
    with pytest.raises(EpithError, match="not enough memory"):
        marked(ArrayImage(tissue(500, 400)), room=1)


def test_glass_and_transparent_areas_are_never_marked(marked, tmp_path, tissue):
    rgba = np.full((600, 1400, 4), (242, 242, 242, 255), np.uint8)
    rgba[:, :600, :3], rgba[200:400, 200:400] = tissue(600, 600), 0
    Image.fromarray(rgba).save(tmp_path / "a.png")
    with open_image(tmp_path / "a.png") as image:
        found = marked(image)
    assert found[:190, :600].min() == 255
    assert found[208:392, 208:392].max() == found[:, 650:].max() == 0


def test_progress_rises_to_one_and_can_cancel(marked, tissue):
    shares = []
    marked(ArrayImage(tissue(500, 400)), progress=shares.append, room=150**2)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)

    def cancel(share):
        if share:
            raise Cancelled

    with pytest.raises(Cancelled):
        marked(ArrayImage(tissue(500, 400)), progress=cancel)


@pytest.mark.parametrize("size", [(1, 1), (37, 5000), (5000, 37)])
@pytest.mark.parametrize("microns_per_pixel", [0.25, 1.0, 3.0])
def test_odd_sizes_get_a_result_that_is_empty_for_glass(marked, default_model, tissue, size, microns_per_pixel):
    glass = ArrayImage(np.full((*size[::-1], 3), 240, np.uint8))
    assert not predict(glass, default_model, microns_per_pixel).probability.raster.chunks
    assert marked(ArrayImage(np.full((*size[::-1], 3), (200, 120, 190), np.uint8)), microns_per_pixel).min() == 255
    found = predict(ArrayImage(tissue(*size)), default_model, microns_per_pixel).probability
    assert found.raster.size == Size(*size).reduced(found.downsample)


def test_the_same_tissue_at_another_magnification_gets_the_same_outline(default_model, tissue):
    pixels, scale = tissue(320, 256), default_model.card.microns_per_pixel
    coarse = predict(ArrayImage(pixels), default_model, scale).probability
    fine = predict(ArrayImage(pixels.repeat(4, 0).repeat(4, 1)), default_model, scale / 4).probability
    assert fine.downsample == 4 * coarse.downsample
    assert (fine.raster.read() == coarse.raster.read()).all()


def test_a_model_is_loaded_once_until_its_file_changes(tmp_path):
    path = shutil.copyfile(SHIPPED_MODELS[DEFAULT_MODEL], tmp_path / "model.safetensors")
    first = cached_model(path)
    assert cached_model(path) is first
    os.utime(path, (1, 1))
    assert cached_model(path) is not first
    with pytest.raises(InputError, match="missing"):
        cached_model(tmp_path / "gone.safetensors")
