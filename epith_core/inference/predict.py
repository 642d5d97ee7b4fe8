"""From an image of any size to its probability map."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from epith_core.images.source import ImageSource
from epith_core.images.tissue import find_tissue
from epith_core.inference.device import best_device
from epith_core.inference.runner import Runner
from epith_core.inference.tiling import Tiling
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.networks.colour import brightest_value
from epith_core.networks.model_file import Model, load_model
from epith_core.progress import Progress, unreported


@dataclass(frozen=True)
class Prediction:
    probability: ProbabilityMap
    device: str


def cached_model(path: Path) -> Model:
    return _load(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(4)
def _load(path: Path, _changed_ns: int) -> Model:
    return load_model(path)


@lru_cache(4)
def _runner(model: Model) -> Runner:
    return Runner(model, best_device())


def predict(source: ImageSource, model: Model, microns_per_pixel: float, progress: Progress = unreported) -> Prediction:
    runner = _runner(model)
    downsample = model.card.microns_per_pixel / microns_per_pixel
    stride = model.network.output_stride
    tiling = Tiling.of(source.size.reduced(downsample), model.network)
    raster = Raster(source.size.reduced(downsample * stride))
    with ThreadPoolExecutor(2) as readers:
        tissue = find_tissue(source, microns_per_pixel, readers)
    brightest = brightest_value(source, model.card)
    tiles = tiling.plan(np.ones(tiling.image.size.reduced(tiling.cell_px).box.shape, bool), runner.most_pixels)
    for index, tile in enumerate(tiles):
        window, cells = tiling.window(tile), tile.scaled(1 / stride)
        wanted = tissue.read(cells, downsample * stride)
        if wanted.any():
            probability = runner.probability(tiling.read(source, window, downsample), brightest)
            raster.write(cells, probability[cells.slices_in(window.scaled(1 / stride))] * wanted)
        progress((index + 1) / len(tiles))
    return Prediction(ProbabilityMap(raster, downsample * stride), runner.label)
