"""Reduced precision, on the processor and on a GPU, against plain float32."""

import copy
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from epith_core.geometry import Box
from epith_core.images.pyramid import ArrayImage
from epith_core.images.reader import open_image
from epith_core.inference.device import PLAIN_CPU, best_device
from epith_core.inference.integer_layers import Features, RangeFinder
from epith_core.inference.integer_networks import compact_logits, epithnet_logits
from epith_core.inference.predict import cached_model, predict, predict_with
from epith_core.inference.runner import FloatRunner, IntegerRunner, runner_on
from epith_core.inference.winograd import WinogradConv
from epith_core.networks.card import ModelCard
from epith_core.networks.shipped import SHIPPED_MODELS

on_x86 = pytest.mark.skipif(not IntegerRunner.suits(ModelCard("", "compact", 1), PLAIN_CPU), reason="needs AVX2")
on_gpu = pytest.mark.skipif(best_device().torch_device.type == "cpu", reason="needs a GPU")
on_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def cells(prediction):
    return prediction.probability.raster.read().astype(int)


def plain(model, image, microns_per_pixel):
    return cells(predict_with(FloatRunner(model, PLAIN_CPU), image, microns_per_pixel))


@pytest.mark.parametrize(
    ("architecture", "stride"),
    [("compact", 4), ("epithnet-16", 1), ("epithnet-32", 16), ("epithnet-64", 4), ("epithnet-mc", 8)],
)
def test_the_fused_passes_are_the_networks_own(untrained, architecture, stride):
    network = untrained(architecture, output_stride=stride).network
    pixels, blind = torch.randn(400 if architecture == "compact" else 80, 96, 3), network.blind_cells
    box = Box(blind + 1, blind, 96 // stride - blind, len(pixels) // stride - blind)
    forward = compact_logits if architecture == "compact" else epithnet_logits
    fused = forward(RangeFinder(), network, Features(pixels, torch.ones(3), torch.zeros(3)), box)
    expected = network(pixels.permute(2, 0, 1)[None])[0, 0, box.top : box.bottom, box.left : box.right]
    torch.testing.assert_close(fused, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("dilation", [1, 4])
def test_winograd_gives_the_convolution(dilation):
    torch.manual_seed(0)
    values, weight = torch.randint(0, 256, (41, 30, 16), dtype=torch.uint8), torch.randn(8, 16, 4, 4)
    expected = torch.conv2d(values.permute(2, 0, 1).float(), weight, dilation=dilation).permute(1, 2, 0)
    assert (WinogradConv(weight, dilation)(values) - expected).abs().max() < 1e-3 * expected.abs().max()


@on_x86
def test_integers_move_a_real_mask_by_under_a_hundredth_of_dice(data, default_model):
    with closing(open_image(data / "squamous/train/images/granular-cell-tumor_x1710_y3270.jpg")) as image:
        fast = predict_with(runner_on(default_model, PLAIN_CPU), image, 1.0)
        marked, exact = cells(fast) >= 128, plain(default_model, image, 1.0) >= 128
    assert fast.device == "CPU (int8)"
    assert 2 * (marked & exact).sum() / (marked.sum() + exact.sum()) > 0.99


@on_x86
@pytest.mark.parametrize("architecture", ["compact", "epithnet-64", "epithnet-mc"])
def test_integers_follow_floating_point_and_leave_no_seams(untrained, default_model, tissue, architecture):
    model = default_model if architecture == "compact" else untrained(architecture)
    runner, image = (
        IntegerRunner(model, PLAIN_CPU),
        ArrayImage(tissue(*(401, 533) if architecture == "compact" else (131, 70))),
    )
    scale = model.card.microns_per_pixel
    whole, exact = cells(predict_with(runner, image, scale)), plain(model, image, scale)
    assert np.abs(whole - exact).mean() < 0.25 * exact.std()
    runner.most_pixels = 400**2 if architecture == "compact" else 1
    assert np.abs(cells(predict_with(runner, image, scale)) - whole).max() <= 1


@on_x86
def test_a_model_that_integers_would_spoil_runs_in_floating_point(default_model):
    network = copy.deepcopy(default_model.network)
    # The same function, with one channel so large that 8 bits leave nothing for the others.
    block = network.stage4[0]
    block.first[1].weight[0] *= 1e4
    block.first[1].bias[0] = block.first[1].bias[0].abs() * 1e4 + 1e4
    block.second[0].weight[:, 0] /= 1e4
    assert runner_on(replace(default_model, network=network), PLAIN_CPU).label == "CPU (float32)"


@on_gpu
@pytest.mark.parametrize("name", SHIPPED_MODELS)
def test_a_gpu_agrees_with_the_processor(tissue, name):
    model, image = cached_model(SHIPPED_MODELS[name]), ArrayImage(tissue(401, 333))
    prediction = predict(image, model, 2.0)
    assert not prediction.device.startswith("CPU")
    assert np.abs(cells(prediction) - plain(model, image, 2.0)).mean() < 1.5


@on_cuda
def test_a_gpu_short_of_memory_gives_the_same_in_smaller_tiles(default_model, tissue):
    image, shares = ArrayImage(tissue(3000, 3000)), []
    roomy = cells(predict(image, default_model, 2.0))
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 200e6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties().total_memory)
    try:
        cramped = cells(predict(image, default_model, 2.0, shares.append))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert len(shares) > 5
    assert np.abs(cramped - roomy).mean() < 1
