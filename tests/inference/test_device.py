"""Other people's GPUs, mocked."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from epith_core.errors import InputError
from epith_core.inference import device
from epith_core.networks.model_file import build_network
from epith_core.training.crops import Batch
from epith_core.training.learner import Learner
from epith_core.training.recipes import RECIPES

choose = device.best_device.__wrapped__


@pytest.fixture
def old_card(monkeypatch):
    def run(*_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(device, "_gpu", lambda _: replace(device.PLAIN_CPU, name="GeForce GTX 1060"))
    monkeypatch.setattr(device.functional, "conv2d", run)


def test_a_card_that_cannot_run_is_passed_over_with_a_notice(old_card, caplog):
    assert choose().name == "CPU"
    assert "no kernel image" in caplog.text


def test_a_card_that_works_is_used_unless_the_processor_is_asked_for(old_card, monkeypatch):
    monkeypatch.setattr(device.functional, "conv2d", torch.conv2d)
    assert choose().name == "GeForce GTX 1060"
    monkeypatch.setenv("EPITH_DEVICE", "CPU")
    assert choose().name == "CPU"


@pytest.mark.parametrize(("name", "reason"), [("cuda", "does not work here"), ("gpu", "must be auto")])
def test_a_device_that_was_asked_for_is_not_replaced(old_card, monkeypatch, name, reason):
    monkeypatch.setenv("EPITH_DEVICE", name)
    with pytest.raises(InputError, match=reason):
        choose()


@pytest.mark.parametrize(
    "recipe", {each.architecture: each for each in RECIPES.values()}.values(), ids=lambda r: r.name
)
def test_on_apples_gpu_no_batch_norm_or_pooling_trains_with_channels_last(recipe, monkeypatch):
    layout = device.Device(torch.device("mps"), torch.float32, "Apple GPU").training_layout
    monkeypatch.setattr(device.Device, "training_layout", layout)
    network = build_network(replace(recipe.card(""), evaluation="dense", output_stride=recipe.training_stride))
    learner, seen = Learner(network, recipe, device.PLAIN_CPU), []
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.MaxPool2d | nn.Conv2d):
            layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].is_contiguous()))
    side = 64
    learner.step(
        Batch(np.zeros((2, side, side, 3), np.uint8), np.zeros((2, side, side), np.uint8), np.full(2, 255, np.float32)),
        0,
        0,
    )
    assert seen
    assert all(seen)
