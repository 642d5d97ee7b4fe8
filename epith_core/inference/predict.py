"""From an image of any size to its probability map."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from epith_core.errors import EpithError
from epith_core.geometry import Box
from epith_core.images.pyramid import RESAMPLED_SIDE, ArrayImage
from epith_core.images.rgb import Pixels
from epith_core.images.source import ImageSource
from epith_core.images.tissue import find_tissue
from epith_core.inference.device import is_out_of_memory
from epith_core.inference.runner import Runner, fastest_runner
from epith_core.inference.tiling import Tiling
from epith_core.lookahead import started_ahead
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.networks.card import ModelCard
from epith_core.networks.colour import brightest_value
from epith_core.networks.model_file import Model, load_model
from epith_core.progress import Progress, unreported
from epith_core.scale import SLIDE_PIXELS, is_slide

SCALE_TOLERANCE = 0.025
READ_WHOLE_PIXELS = SLIDE_PIXELS // 4
SLIDE_WINDOW_PIXELS = 1920**2
"""Under 4 mm a side for the default model. More tissue than that takes no more memory."""
MOST_READERS = 12


@dataclass(frozen=True)
class Prediction:
    probability: ProbabilityMap
    device: str
    """For the screen, such as "CPU (int8)"."""


def cached_model(path: Path) -> Model:
    """Loaded and made ready once a process, and again if its file changes."""
    return _ready_model(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(4)
def _ready_model(path: Path, _changed_ns: int) -> Model:
    return fastest_runner(load_model(path)).model


def working_downsample(card: ModelCard, microns_per_pixel: float) -> float:
    """Image pixels to one of the network's. Near a power of two it is that, so a level is read as the file has it."""
    downsample = card.microns_per_pixel / microns_per_pixel
    nearest = 2.0 ** round(math.log2(downsample))
    return nearest if abs(downsample / nearest - 1) <= SCALE_TOLERANCE else downsample


def predict(source: ImageSource, model: Model, microns_per_pixel: float, progress: Progress = unreported) -> Prediction:
    return predict_with(fastest_runner(model), source, microns_per_pixel, progress)


def predict_with(
    runner: Runner, source: ImageSource, microns_per_pixel: float, progress: Progress = unreported
) -> Prediction:
    progress(0)
    downsample = working_downsample(runner.model.card, microns_per_pixel)
    # A GPU takes tiles faster than one thread can decode them. A processor needs its cores for the network.
    cores = os.cpu_count() or 1
    reader_count = min(MOST_READERS, max(2, cores // 4) if runner.device.torch_device.type == "cpu" else cores)
    readers = ThreadPoolExecutor(reader_count)
    try:
        raster = _Segmentation(runner, source, microns_per_pixel, downsample, readers).run(reader_count - 1, progress)
    finally:
        readers.shutdown(cancel_futures=True)
    progress(1)
    return Prediction(ProbabilityMap(raster, downsample * runner.model.network.output_stride), runner.label)


class _Segmentation:
    def __init__(
        self,
        runner: Runner,
        image: ImageSource,
        microns_per_pixel: float,
        downsample: float,
        readers: ThreadPoolExecutor,
    ) -> None:
        self._runner, self._readers = runner, readers
        size = image.size.reduced(downsample)
        self._stride = runner.model.network.output_stride
        self._raster = Raster(size.reduced(self._stride))
        self._tiling = Tiling.of(size, runner.model.network)
        self._most_pixels = runner.most_pixels
        if is_slide(image.size):
            self._most_pixels = min(runner.most_pixels, SLIDE_WINDOW_PIXELS)
        elif size.area <= READ_WHOLE_PIXELS:
            # Finding the tissue then needs no second decoding of the file.
            image = self._read_whole(image, downsample)
            microns_per_pixel, downsample = microns_per_pixel * downsample, 1
        self._image, self._downsample = image, downsample
        self._brightest = brightest_value(image, runner.model.card)
        self._tissue = find_tissue(image, microns_per_pixel, readers)

    def run(self, tiles_ahead: int, progress: Progress) -> Raster:
        cell_px, most_pixels = self._tiling.cell_px, self._most_pixels
        wanted = self._tissue.touched(self._tiling.image.size.reduced(cell_px), self._downsample * cell_px)
        total, left = int(wanted.sum()), int(wanted.sum())
        while left:
            for tile, reading in self._read_ahead(self._tiling.plan(wanted, most_pixels), tiles_ahead):
                try:
                    self._segment(tile, reading.result())
                except (RuntimeError, MemoryError) as error:
                    if not is_out_of_memory(error):
                        raise
                    if max(tile.size) <= cell_px:
                        raise EpithError("There is not enough memory to segment. Close other programs.") from error
                    most_pixels = self._tiling.window(tile).size.area // 2
                    break
                cells = tile.scaled(1 / cell_px)
                done = wanted[cells.top : cells.bottom, cells.left : cells.right]
                left -= int(done.sum())
                done[:] = False
                progress(1 - left / total)
        return self._raster

    def _read_whole(self, image: ImageSource, downsample: float) -> ImageSource:
        whole = self._tiling.image
        pixels = np.empty((*whole.shape, 3), np.uint8)

        def fill(part: Box) -> None:
            pixels[part.slices_in(whole)] = image.read(part, downsample)

        list(self._readers.map(fill, whole.tiles(RESAMPLED_SIDE)))
        return ArrayImage(pixels)

    def _read_ahead(self, tiles: list[Box], count: int) -> Iterator[tuple[Box, Future[Pixels]]]:
        reads = (partial(self._tiling.read, self._image, self._tiling.window(tile), self._downsample) for tile in tiles)
        return zip(tiles, started_ahead(self._readers, reads, count), strict=True)

    def _segment(self, tile: Box, pixels: Pixels) -> None:
        cells, window = (box.scaled(1 / self._stride) for box in (tile, self._tiling.window(tile)))
        rows, columns = cells.slices_in(window)
        in_window = Box(columns.start, rows.start, columns.stop, rows.stop)
        probability = self._runner.probability(pixels, in_window, self._brightest)
        self._raster.write(cells, probability * self._tissue.read(cells, self._downsample * self._stride))
