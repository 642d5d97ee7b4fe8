from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from epith_core.images.pyramid import ArrayImage
from epith_core.inference.device import PLAIN_CPU
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import predict_with
from epith_core.inference.runner import processor_runner
from epith_core.networks.architectures import ARCHITECTURES
from epith_core.networks.card import ModelCard
from epith_core.networks.colour import network_input
from epith_core.networks.epithnet import PATCH_SIDES
from epith_core.networks.model_file import build_network, load_model, save_model
from epith_core.training.recipes import fine_tune_recipe
from tests.samples import tissue

PARAMETERS = {
    "compact": 2_885_954,
    "accurate": 22_149_474,
    "epithnet-16": 1_071_553,
    "epithnet-32": 1_669_697,
    "epithnet-64": 3_013_441,
    "epithnet-mc": 6_856_833,
    "unet-64": 31_032_837,
    "breast-unet": 31_100_513,
    "breast-unet-slim": 1_946_393,
}


def card_of(architecture, **options):
    entry = ARCHITECTURES[architecture]
    usual = {"output_stride": 4 if 4 in entry.output_strides else 1, "tells_kinds": entry.can_tell_kinds}
    return ModelCard("trial", architecture, 1.0, **usual | options)


@pytest.fixture(scope="module", params=ARCHITECTURES)
def saved(request, tmp_path_factory):
    """A network as it was built, and the model that its file gives."""
    torch.manual_seed(0)
    card, path = card_of(request.param), tmp_path_factory.mktemp("models") / "trial.safetensors"
    network = build_network(card).eval()
    save_model(network, card, path)
    return network, load_model(path)


def test_it_has_the_listed_number_of_parameters(saved):
    network, model = saved
    assert sum(each.numel() for each in network.parameters()) == PARAMETERS[model.card.architecture]
    rules = network.rules
    assert rules.margin % rules.alignment == rules.alignment % rules.output_stride == 0
    assert (rules.blended_window_px or 0) % rules.alignment == 0


def test_every_weight_learns_and_survives_the_file(saved):
    network, model = saved
    pixels = torch.randn(1, 3, 96, 128)[..., : 32 if network.rules.output_stride == 1 else None, :]
    logits = network(pixels)
    assert logits.shape == (1, model.card.outputs, *(side // network.rules.output_stride for side in pixels.shape[2:]))
    assert (model.network(pixels) - logits).abs().max() < 0.02 * logits.abs().max()
    logits.square().sum().backward()
    assert all(each.grad.abs().sum() > 0 for each in network.parameters())


def test_a_cell_depends_on_nothing_beyond_the_margin(saved):
    network = saved[1].network
    margin, cell = network.rules.margin, network.rules.alignment
    if network.rules.blended_window_px:
        pytest.skip("its windows are blended instead")
    # A strip is enough, as the networks treat rows and columns alike.
    pixels = torch.randn(
        1, 3, max(cell, 80 * bool(network.rules.blind_cells)), 2 * margin + 3 * cell, requires_grad=True
    )
    first, stop = ((margin + cells * cell) // network.rules.output_stride for cells in (1, 2))
    network(pixels)[..., first:stop].sum().backward()
    reached = pixels.grad.abs().sum((0, 1, 2)).nonzero()
    assert cell <= reached.min() < margin + cell and margin + 2 * cell <= reached.max() < 2 * margin + 2 * cell


def test_tiles_of_an_odd_sized_picture_equal_the_whole(saved, monkeypatch):
    model = saved[1]
    if "unet" in model.card.architecture:
        # Their margins make this slow on a processor, and the test above covers them.
        monkeypatch.setattr(model.network, "rules", replace(model.network.rules, margin=0))
    runner, image = FloatRunner(model, PLAIN_CPU), ArrayImage(tissue(131, 45)[0])
    whole = predict_with(runner, image, 1.0).probability.raster.read()
    assert whole.shape == image.size.reduced(model.network.rules.output_stride).box.shape
    assert whole.any()
    if model.network.rules.margin:
        runner.most_pixels = (2 * model.network.rules.margin + 64) ** 2
        assert np.abs(predict_with(runner, image, 1.0).probability.raster.read() - whole.astype(int)).max() <= 1


def test_integers_follow_floating_point(saved):
    model, pixels = saved[1], tissue(96, 96)[0]
    fast = processor_runner(model)
    rounded, exact = (each.probabilities(pixels, 255).astype(int) for each in (fast, FloatRunner(model, PLAIN_CPU)))
    assert fast.label == "CPU (int8)"
    assert fast.rules == build_network(model.card).rules
    assert np.abs(rounded - exact).mean() < max(2, 0.25 * exact.std())


def test_it_can_be_fine_tuned_and_guides_teaching_if_it_says_so(saved):
    model = saved[1]
    recipe = fine_tune_recipe(model.card, image_count=5)
    assert (recipe.architecture, recipe.tells_kinds) == (model.card.architecture, model.card.tells_kinds)
    assert recipe.crop_px % model.network.rules.alignment == 0
    if ARCHITECTURES[model.card.architecture].guides_teaching:
        maps = model.network.feature_maps(torch.zeros(1, 3, 32, 64))
        assert all(2 * each.shape[2] == each.shape[3] for each in (*maps.decoded, *maps.deep, maps.texture))


@pytest.mark.parametrize("architecture", PATCH_SIDES)
@torch.no_grad()
def test_an_epithnet_gives_a_lone_patch_the_same_value_however_it_is_run(architecture):
    sliding = build_network(card_of(architecture, output_stride=4, evaluation="patches"))
    side = sliding.patch_px
    pixels = torch.randn(1, 3, side + 12, side + 16)
    row, column = sliding.rules.blind_cells + 1, sliding.rules.blind_cells + 2
    top, left = (4 * index + 2 - side // 2 for index in (row, column))
    expected = sliding(pixels)[0, 0, row, column]
    for stride in (1, 4, 16):
        dense = build_network(card_of(architecture, output_stride=stride))
        dense.load_state_dict(sliding.state_dict())
        logit = dense.training_logits(pixels[..., top : top + side, left : left + side])
        assert logit.item() == pytest.approx(expected.item(), abs=1e-4)


@torch.no_grad()
def test_unet_64_runs_each_tile_alone():
    network = build_network(card_of("unet-64", evaluation="patches"))
    pixels = torch.randn(1, 3, 64, 128)
    assert torch.allclose(network(pixels)[..., 64:], network(pixels[..., 64:]), atol=1e-4)


@pytest.mark.parametrize(
    ("space", "code", "ranges"),
    [("lab", cv2.COLOR_RGB2LAB, 255), ("hsv", cv2.COLOR_RGB2HSV, (180, 255, 255)), ("ycrcb", cv2.COLOR_RGB2YCrCb, 255)],
)
def test_colour_spaces_agree_with_opencv(space, code, ranges):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    card = card_of("compact", colour_spaces=("rgb", space), normalisation="unit")
    ours = network_input(torch.from_numpy(pixels).permute(2, 0, 1)[None], card)[0].permute(1, 2, 0).numpy()
    difference = np.abs(ours[..., 3:] - cv2.cvtColor(pixels, code) / ranges)
    assert np.allclose(ours[..., :3], pixels / 255)
    assert np.minimum(difference, 1 - difference).max() < 0.012


def test_the_papers_normalisation_divides_by_the_brightest_value():
    card = replace(card_of("epithnet-16"), normalisation="brightest")
    assert network_input(torch.full((1, 3, 1, 1), 100), card, brightest=200).flatten().tolist() == [0.5] * 3
