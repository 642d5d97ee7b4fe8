"""A GPU, against plain float32 on the processor."""

import numpy as np
import pytest
import torch

from epith_core.images.pyramid import ArrayImage
from epith_core.inference.device import PLAIN_CPU, best_device
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import cached_model, predict, predict_with
from epith_core.networks.shipped import SHIPPED_MODELS

on_gpu = pytest.mark.skipif(best_device().torch_device.type == "cpu", reason="needs a GPU")
on_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def cells(prediction):
    return prediction.probability.raster.read().astype(int)


def plain(model, image, microns_per_pixel):
    return cells(predict_with(FloatRunner(model, PLAIN_CPU), image, microns_per_pixel))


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
