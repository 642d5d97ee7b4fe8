"""Trains the scale finder, on crops of pictures whose scale is known, shown at any other."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from epith_core.images.rgb import Pixels
from epith_core.inference.device import best_device
from epith_core.inference.magnification import CROP_PX, LEAST_TEXTURE, SUREST_MICRONS
from epith_core.lookahead import started_ahead
from epith_core.networks.colour import network_input
from epith_core.networks.scale_finder import ScaleFinder
from epith_core.training.appearance import vary
from epith_core.training.artefacts import add_artefacts
from epith_core.training.crops import cutting_threads, degrade
from epith_core.training.optimisers import build_optimiser, set_learning_rate
from epith_core.training.recipes import RECIPES
from epith_core.training.regions import OTHER
from epith_core.training.samples import Sample

FINEST, COARSEST = 0.16, 8.0
"""A little beyond the range that is promised, as a network's guesses shrink from the ends of what it has seen."""
MOST_ENLARGED = 4.0
_COMPACT = RECIPES["compact"]
RECIPE = replace(
    _COMPACT,
    batch_size=48,
    learning_rate=3e-3,
    augmentation=replace(
        _COMPACT.augmentation,
        degraded_share=0.3,
        pasted_share=0,
        glass_share=0,
        marked_share=0.04,
        cleared_share=0.05,
        crowded_share=0,
    ),
)


class _Picture(NamedTuple):
    pixels: Pixels
    microns_per_pixel: float


def train_scale_finder(samples: Sequence[Sample], steps: int, report: Callable[[int, float], None]) -> ScaleFinder:
    """`report` gets the step and the recent mean error, in powers of two."""
    torch.manual_seed(0)
    device, card, errors = best_device(), RECIPE.card(""), []
    network = ScaleFinder().to(device.torch_device, memory_format=device.training_layout)  # type: ignore[call-overload]
    optimiser = build_optimiser(network, RECIPE)
    for step, batch in enumerate(_batches(samples, steps)):
        pixels, octaves = map(device.sent, batch)
        varied, _ = vary(pixels, pixels[..., 0], RECIPE.augmentation)
        inputs = network_input(varied.permute(0, 3, 1, 2), card).contiguous(memory_format=device.training_layout)
        set_learning_rate(optimiser, RECIPE, step, step / steps)
        errors.append(_learn(network, optimiser, inputs, octaves))
        if (step + 1) % math.ceil(steps / 16) == 0:
            report(step + 1, float(torch.stack(errors).mean()))
            errors = []
    finder: ScaleFinder = network.cpu().eval()
    return finder


def _learn(network: ScaleFinder, optimiser: torch.optim.Optimizer, inputs: Tensor, octaves: Tensor) -> Tensor:
    """Returns the mean error."""
    optimiser.zero_grad()
    guess, log_error = network(inputs).mean((2, 3)).T
    error: Tensor = (guess - octaves).abs()
    # The likelihood of a Laplace distribution: a crop of fat or mucus may admit that it says little.
    (error / log_error.exp() + log_error).mean().backward()
    optimiser.step()
    return error.detach().mean()


def _batches(samples: Sequence[Sample], count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    def cut(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        crops, octaves = zip(*(_example(pictures, weights, random) for _ in range(RECIPE.batch_size)), strict=True)
        return np.stack(crops), np.array(octaves, np.float32)

    workers, ahead = cutting_threads(CROP_PX, best_device())
    with ThreadPoolExecutor(workers) as threads:
        pictures, weights = list(threads.map(_read, samples)), np.array([each.weight or 1 for each in samples])
        cuts = (partial(cut, random) for random in np.random.default_rng(0).spawn(count))
        yield from (each.result() for each in started_ahead(threads, cuts, ahead))


def _read(sample: Sample) -> _Picture:
    with sample.open_image() as image:
        return _Picture(image.read(image.size.box), sample.microns_per_pixel)


def _example(pictures: list[_Picture], weights: np.ndarray, random: np.random.Generator) -> tuple[Pixels, float]:
    """A crop with tissue in it, and log₂ of its µm per pixel."""
    # A fine picture is halved before its scale is read, so the coarser scales matter more.
    finest = FINEST if random.random() < 0.4 else SUREST_MICRONS[0] / 1.3
    wanted = finest * (COARSEST / finest) ** random.random()
    while True:
        pixels, microns_per_pixel = pictures[random.choice(len(pictures), p=weights / weights.sum())]
        side = round(CROP_PX * wanted / microns_per_pixel)
        if not CROP_PX / MOST_ENLARGED <= side <= min(pixels.shape[:2]):
            continue
        top, left = (random.integers(length - side + 1) for length in pixels.shape[:2])
        crop = _softened(pixels[top : top + side, left : left + side], random)
        if crop[..., 1].std() >= LEAST_TEXTURE:
            break
    crop = np.ascontiguousarray(np.rot90(crop, int(random.integers(4)))[:: random.choice([-1, 1])])
    add_artefacts(crop, np.full(crop.shape[:2], OTHER, np.uint8), RECIPE.augmentation, random)
    degrade(crop, RECIPE.augmentation.degraded_share, random)
    return crop, math.log2(side * microns_per_pixel / CROP_PX)


def _softened(square: Pixels, random: np.random.Generator) -> Pixels:
    """At the crop's size. Many lose detail on the way, or else sharpness would give the scale away."""
    detail_px = min(len(square), round(CROP_PX / 3 ** max(0, random.uniform(-1.2, 1))))
    method = cv2.INTER_LINEAR if len(square) < 2 * detail_px and random.random() < 0.5 else cv2.INTER_AREA
    reduced = cv2.resize(square, (detail_px, detail_px), interpolation=method)
    return np.asarray(cv2.resize(reduced, (CROP_PX, CROP_PX), interpolation=cv2.INTER_CUBIC), np.uint8)
