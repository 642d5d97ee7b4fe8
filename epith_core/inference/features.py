"""What the compact network's decoder sees in a region, for tools that learn from a few strokes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from epith_core.errors import InputError
from epith_core.geometry import Box
from epith_core.images.source import ImageSource
from epith_core.inference.device import best_device
from epith_core.inference.predict import working_downsample
from epith_core.inference.runner import FloatRunner
from epith_core.inference.tiling import Tiling
from epith_core.networks.colour import brightest_value
from epith_core.networks.compact import Compact
from epith_core.networks.model_file import Model


@dataclass(frozen=True)
class RegionFeatures:
    """`cells` is a box in the same grid as the model's probability map, whose cells are `downsample` image pixels."""

    cells: Box
    downsample: float
    values: NDArray[np.float32]
    """Rows × columns × channels: the decoder's three maps, finest first."""
    logits: NDArray[np.float32]


@torch.inference_mode()
def decoder_features(source: ImageSource, model: Model, microns_per_pixel: float, region: Box) -> RegionFeatures:
    """Of the cells that cover `region`, which is in image pixels. It runs in one piece, so keep it small."""
    runner = _float_runner(model)
    network = runner.network
    if not isinstance(network, Compact):
        raise InputError(f"{model.card.name} cannot learn from strokes. Choose a model of the compact kind.")
    downsample, stride = working_downsample(model.card, microns_per_pixel), network.output_stride
    tiling = Tiling.of(source.size.reduced(downsample), network)
    cells = region.scaled(1 / (downsample * stride)).intersect(source.size.reduced(downsample * stride).box)
    if cells.is_empty:
        raise InputError("That region lies outside the image.")
    window = tiling.window(cells.scaled(stride / network.alignment).scaled(network.alignment))
    pixels = runner.network_input(tiling.read(source, window, downsample), brightest_value(source, model.card))
    maps = network.decoder_features(pixels)
    enlarged = [functional.interpolate(each.float(), maps[0].shape[2:], mode="bilinear") for each in maps]
    rows, columns = cells.slices_in(window.scaled(1 / stride))
    values = torch.cat([each[0].permute(1, 2, 0)[rows, columns] for each in enlarged], 2)
    logits = network.head(maps[0])[0, 0, rows, columns].float()
    return RegionFeatures(cells, downsample * stride, values.cpu().numpy(), logits.cpu().numpy())


@lru_cache(2)
def _float_runner(model: Model) -> FloatRunner:
    return FloatRunner(model, best_device())
