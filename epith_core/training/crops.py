"""Batches of random crops, cut on the processor while the network trains."""

import itertools
import math
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.inference.device import Device
from epith_core.lookahead import started_ahead
from epith_core.training.artefacts import add_artefacts
from epith_core.training.recipes import Recipe
from epith_core.training.regions import SPOT_PX, Region, RegionPool

MAX_LOG_ZOOM = math.log(2.5)
MOST_THREADS = 14
LEAST_SHARED_PX = 96
"""Threads that cut smaller crops mostly wait for one another."""


@dataclass(frozen=True)
class Batch:
    pixels: NDArray[np.uint8]
    """N × H × W × RGB."""
    labels: NDArray[np.uint8]
    brightest: NDArray[np.float32]


def cutting_threads(crop_px: int, device: Device) -> tuple[int, int]:
    """How many threads cut crops, and how many batches they are ahead. A processor needs its cores for the network."""
    if device.torch_device.type == "cpu" or crop_px < LEAST_SHARED_PX:
        return 1, 0
    count = min(MOST_THREADS, os.cpu_count() or 1)
    return count, 2 * count


def batches(
    pool: RegionPool, recipe: Recipe, random: np.random.Generator, threads: Executor, ahead: int
) -> Iterator[Batch]:
    """Without end. Each batch has its own random stream, so the result does not depend on the threads' timing."""
    cuts = (partial(cut_batch, pool.draw(recipe.batch_size), recipe, random.spawn(1)[0]) for _ in itertools.count())
    return (cut.result() for cut in started_ahead(threads, cuts, ahead))


def cut_batch(regions: list[Region], recipe: Recipe, random: np.random.Generator) -> Batch:
    """One crop from each region. Beyond its edge a region is mirrored, as an image is in inference."""
    side = recipe.crop_px
    pixels, labels = np.empty((len(regions), side, side, 3), np.uint8), np.empty((len(regions), side, side), np.uint8)
    zooms = np.array([region.zoom for region in regions])[:, None, None]
    shapes = _random_shapes(len(regions), recipe, random) * zooms
    centres = np.array(
        [_centre(each, recipe, at) for each, at in zip(regions, random.random(len(regions)), strict=True)]
    )
    if not recipe.grid_px:
        centres += random.uniform(-SPOT_PX / 2, SPOT_PX / 2, centres.shape)
    origins = centres - 0.5 - shapes.sum(2) * (side - 1) / 2
    matrices = np.concatenate([shapes, origins[:, :, None]], 2)
    wanted_levels = np.log2(np.abs(np.linalg.det(shapes)) ** 0.5 / 0.85).clip(0).astype(int).tolist()
    interpolation = cv2.INTER_NEAREST if recipe.augmentation.sharp else cv2.INTER_LINEAR
    for index, region in enumerate(regions):
        level = min(wanted_levels[index], len(region.levels) - 1)
        reduced = (matrices[index] + (0, 0, 0.5)) / 2**level - (0, 0, 0.5) if level else matrices[index]
        _warp(region.levels[level], reduced, pixels[index], interpolation)
        _warp(region.labels, matrices[index], labels[index], cv2.INTER_NEAREST)
        add_artefacts(pixels[index], labels[index], recipe.augmentation, random)
        if recipe.augmentation.degraded_share:
            degrade(pixels[index], recipe.augmentation.degraded_share, random)
    return Batch(pixels, labels, np.array([region.brightest for region in regions], np.float32))


def _warp(source: NDArray[np.uint8], matrix: NDArray[np.float64], crop: NDArray[np.uint8], interpolation: int) -> None:
    # OpenCV warps several times as slowly beyond an edge, so what the crop needs there is mirrored first.
    across, down = matrix.tolist()
    rows, top, bottom = _footprint(down, len(crop), source.shape[0])
    columns, left, right = _footprint(across, len(crop), source.shape[1])
    if top or bottom or left or right:
        source = np.asarray(cv2.copyMakeBorder(source[rows, columns], top, bottom, left, right, cv2.BORDER_REFLECT))
        matrix = np.add(matrix, ((0, 0, left - columns.start), (0, 0, top - rows.start)))
    cv2.warpAffine(source, matrix, crop.shape[:2], crop, interpolation | cv2.WARP_INVERSE_MAP)


def _footprint(matrix_row: list[float], side: int, length: int) -> tuple[slice, int, int]:
    """Along one axis of a source: the part that a crop shows, mirrored or not, and its overhang at each end."""
    first, second, origin = matrix_row
    middle, reach = origin + (first + second) * side / 2, (abs(first) + abs(second)) * side / 2 + 2
    low, high = math.floor(middle - reach), math.ceil(middle + reach)
    part = slice(max(0, min(low, 2 * length - high)), min(length, max(high, -low)))
    return part, max(0, -low), max(0, high - length)


def _centre(region: Region, recipe: Recipe, at: float) -> tuple[float, float]:
    height, width = region.labels.shape
    across, down = math.ceil(width / SPOT_PX), math.ceil(height / SPOT_PX)
    row, column = divmod(int(region.spots.searchsorted(at)), across)
    x, y = (column + 0.5) * width / across, (row + 0.5) * height / down
    grid = recipe.grid_px * region.zoom
    return (round(x / grid) * grid, round(y / grid) * grid) if grid else (x, y)


def _random_shapes(count: int, recipe: Recipe, random: np.random.Generator) -> NDArray[np.float64]:
    """Matrices from a crop's pixels to the image's, at the network's scale."""
    changes = recipe.augmentation
    angle, shear = (
        np.radians(random.uniform(0, most, count)) for most in (changes.rotation_degrees, changes.shear_degrees)
    )
    zoom = np.exp(random.normal(0, changes.zoom, count).clip(-MAX_LOG_ZOOM, MAX_LOG_ZOOM))
    stretch = np.exp(random.normal(0, changes.stretch / 2, count))
    flip = random.choice([-1, 1], count) if changes.flips else 1
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    deformation = np.array([[flip * zoom * stretch, zoom * np.tan(shear)], [np.zeros(count), zoom / stretch]])
    return np.asarray(rotation.transpose(2, 0, 1) @ deformation.transpose(2, 0, 1))


def degrade(crop: NDArray[np.uint8], share: float, random: np.random.Generator) -> None:
    focus, compression, sigma, amount, quality = random.random(5).tolist()
    if focus < share:
        cv2.GaussianBlur(crop, (0, 0), 0.3 + 1.2 * sigma**2, crop)
    elif focus < 2.5 * share:
        # More are sharpened than blurred, since rotating has already softened every crop.
        cv2.addWeighted(crop, 1 + 1.5 * amount, cv2.blur(crop, (3, 3)), -1.5 * amount, 0, crop)
    if compression < share:
        _, packed = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, int(30 + 65 * quality)])
        crop[:] = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
