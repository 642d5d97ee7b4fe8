"""An image's scale, estimated from the size of the cells in it."""

import math
from functools import cache
from typing import Any

import cv2
import numpy as np

from epith_core.geometry import Box
from epith_core.images.rgb import Pixels
from epith_core.images.source import ImageSource
from epith_core.inference.tiling import read_window

CROP_PX = 96
CROPS = 16
LEAST_TEXTURE = 6.0
"""The standard deviation of green in a crop. Glass and blur have less."""
SUREST_MICRONS = (0.9, 2.2)
"""The image is halved until it looks like this, where a crop holds many cells and each is still distinct."""
OVERVIEW_PIXELS = 4_000_000
ROUNDS = 3


def estimate_microns_per_pixel(image: ImageSource, expected: float | None = None) -> float | None:
    """For 0.2 to 5 µm per pixel. None if there is too little tissue to tell.

    `expected` only says where to start looking. A right one saves time.
    """
    most = math.floor(math.log2(max(1, min(image.size) / CROP_PX)))
    # With nothing to go by, a large picture most likely came from a strong objective.
    first = math.log2(2 / expected) if expected else math.log2(image.size.area / 500_000) / 2
    halvings, estimates = min(max(math.floor(first + 0.03), 0), most, 8 if expected else 2), dict[int, float]()
    while halvings not in estimates and len(estimates) < ROUNDS:
        apparent = _apparent_microns(_crops(image, 2**halvings))
        if apparent is None:
            break
        estimates[halvings] = apparent / 2**halvings
        if not SUREST_MICRONS[0] <= apparent <= SUREST_MICRONS[1]:
            halvings = min(max(halvings + math.floor(math.log2(2 / apparent)), 0), most)
    return next((float(f"{each:.3g}") for each in reversed(estimates.values())), None)


def _crops(image: ImageSource, downsample: int) -> list[Pixels]:
    """Those with most texture, spread over the image."""
    grid = image.size.reduced(downsample).box
    if min(grid.size) < CROP_PX / 2:
        return []
    coarser = 2 ** math.ceil(math.log2(max(1, grid.size.area / OVERVIEW_PIXELS)) / 2)
    green = image.read(image.size.reduced(downsample * coarser).box, downsample * coarser)[..., 1]
    edges = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    # Capped, so that the hard edges of letters and ink do not outweigh nuclei.
    across, down = (min(max(1, round(side / CROP_PX)), 400) for side in grid.size)
    texture = cv2.resize(np.minimum(edges, 40), (across, down), interpolation=cv2.INTER_AREA).ravel()
    rich = np.flatnonzero(texture >= 0.6 * np.sort(texture)[-1 - len(texture) // 200])
    crops = []
    for cell in rich[np.unique(np.linspace(0, len(rich) - 1, CROPS).astype(int))].tolist():
        left = max(0, grid.width - CROP_PX) * (cell % across) // max(1, across - 1)
        top = max(0, grid.height - CROP_PX) * (cell // across) // max(1, down - 1)
        crops.append(read_window(image, Box(left, top, left + CROP_PX, top + CROP_PX), downsample))
    return [crop for crop in crops if crop[..., 1].std() >= LEAST_TEXTURE]


def _apparent_microns(crops: list[Pixels]) -> float | None:
    """The mean of the crops' guesses, without the wildest, and with most weight on those that are surest."""
    if not crops:
        return None
    outputs = [_finder().run(None, {"pixels": np.ascontiguousarray(crop)[None]})[0] for crop in crops]
    octaves, log_errors = np.concatenate(outputs).mean((2, 3)).T
    weights = np.exp(-2 * log_errors)
    median = np.quantile(octaves, 0.5, weights=weights, method="inverted_cdf")
    return float(2 ** np.average(octaves.clip(median - 0.5, median + 0.5), weights=weights))


@cache
def _finder() -> Any:
    from epith_core.inference.runtime.programs import scale_finder_session

    return scale_finder_session()
