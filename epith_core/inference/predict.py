"""From an image of any size to its probability map."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.errors import EpithError
from epith_core.geometry import Box
from epith_core.images.pyramid import RESAMPLED_SIDE, ArrayImage
from epith_core.images.rgb import Pixels
from epith_core.images.source import ImageSource
from epith_core.images.tissue import find_tissue
from epith_core.inference.blending import Blending
from epith_core.inference.runner import Runner, fastest_runner
from epith_core.inference.tile_plan import TilePlan
from epith_core.inference.tiling import Tiling, read_window
from epith_core.lookahead import started_ahead
from epith_core.masks.kinds import KindMap
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.networks.brightness import brightest_value
from epith_core.networks.card import ModelCard
from epith_core.networks.model import Model, read_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.progress import Progress, unreported
from epith_core.scale import SLIDE_PIXELS, is_slide

SCALE_TOLERANCE = 0.025
READ_WHOLE_PIXELS = SLIDE_PIXELS // 4
SLIDE_WINDOW_PIXELS = 1920**2
"""Under 4 mm a side for the default model. More tissue than that takes no more memory."""
MOST_READERS = 12
LEAST_CHANCE = 13
"""Out of 255. A screened model skips a window in which the default model's probability is nowhere this high."""
SCREENING_SHARE = 0.1
"""Of the progress bar."""


@dataclass(frozen=True)
class Prediction:
    probability: ProbabilityMap
    device: str
    """For the screen, such as "CPU (int8)"."""
    squamous: ProbabilityMap | None = None
    """The probability that epithelium here would be squamous and not glandular, if the model tells kinds."""

    def with_kinds(self, microns_per_pixel: float, *, squamous_only: bool) -> tuple[ProbabilityMap, KindMap | None]:
        """The probability of the epithelium that is wanted, and its kinds if the model tells them."""
        if self.squamous is None:
            return self.probability, None
        kinds = KindMap.decided(self.probability, self.squamous, microns_per_pixel)
        return (
            (kinds.squamous_part(self.probability), kinds.all_squamous())
            if squamous_only
            else (self.probability, kinds)
        )


def cached_model(path: Path) -> Model:
    """Loaded and made ready once a process, and again if its file changes."""
    return _ready_model(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(6)
def _ready_model(path: Path, _changed_ns: int) -> Model:
    return fastest_runner(read_model(path)).model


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
    reader_count = min(MOST_READERS, max(2, cores // 4) if runner.on_processor else cores)
    readers = ThreadPoolExecutor(reader_count)
    try:
        work = _Segmentation(runner, source, microns_per_pixel, downsample, readers, reader_count - 1)
        if not runner.rules.blended_window_px:
            work.run_tiles(progress)
        elif runner.model.card.screened:
            screen = cached_model(SHIPPED_MODELS[DEFAULT_MODEL])
            chances = predict(source, screen, microns_per_pixel, lambda share: progress(SCREENING_SHARE * share))
            work.run_blended(lambda share: progress(share + SCREENING_SHARE * (1 - share)), chances.probability)
        else:
            work.run_blended(progress)
    except MemoryError as error:
        raise EpithError("There is not enough memory to segment. Close other programs.") from error
    finally:
        readers.shutdown(cancel_futures=True)
    progress(1)
    epithelium, *kinds = (ProbabilityMap(each, downsample * runner.rules.output_stride) for each in work.rasters)
    return Prediction(epithelium, runner.label, *kinds)


class _Segmentation:
    """Fills a raster for each of the network's outputs."""

    def __init__(
        self,
        runner: Runner,
        image: ImageSource,
        microns_per_pixel: float,
        downsample: float,
        readers: ThreadPoolExecutor,
        windows_ahead: int,
    ) -> None:
        self._runner, self._readers, self._windows_ahead = runner, readers, windows_ahead
        self._size, self._stride = image.size.reduced(downsample), runner.rules.output_stride
        self._source_downsample = downsample
        self.rasters = [Raster(self._size.reduced(self._stride)) for _ in range(runner.model.card.outputs)]
        self._most_pixels = runner.most_pixels
        if is_slide(image.size):
            self._most_pixels = min(runner.most_pixels, SLIDE_WINDOW_PIXELS)
        elif self._size.area <= READ_WHOLE_PIXELS:
            # Finding the tissue then needs no second decoding of the file.
            image = self._read_whole(image, downsample)
            microns_per_pixel, downsample = microns_per_pixel * downsample, 1
        self._image, self._downsample = image, downsample
        self._brightest = brightest_value(image, runner.model.card)
        self._tissue = find_tissue(image, microns_per_pixel, readers)

    def run_tiles(self, progress: Progress) -> None:
        plan = TilePlan(Tiling.of(self._size, self._runner.rules), self._tissue, self._downsample)
        total, most_pixels = plan.cells_left, self._most_pixels
        while plan.cells_left:
            tiles = plan.tiles(most_pixels)
            for tile, (window, pixels) in zip(tiles, self._read_ahead(list(map(plan.window, tiles))), strict=True):
                try:
                    outputs = self._runner.probabilities(pixels.result(), self._brightest)
                except MemoryError:
                    if max(tile.size) <= plan.cell_px:
                        raise
                    most_pixels = window.size.area // 2
                    break
                cells = self._cells(tile)
                kept = outputs[:, *cells.slices_in(self._cells(window))] * self._tissue_in(cells)
                for raster, values in zip(self.rasters, kept, strict=True):
                    raster.write(cells, values)
                plan.tick_off(tile)
                progress(1 - plan.cells_left / total)

    def run_blended(self, progress: Progress, chances: ProbabilityMap | None = None) -> None:
        blending = Blending.of(self._size, self._runner.rules)
        windows = [window for window in blending.windows() if self._tissue_in(self._cells(window)).any()]
        if chances:
            ratio = self._source_downsample / chances.downsample
            windows = [each for each in windows if chances.raster.read(each.scaled(ratio)).max() >= LEAST_CHANCE]
        for count, (window, pixels) in enumerate(self._read_ahead(windows), 1):
            cells = self._cells(window)
            weights = blending.weights(window, self._stride) * self._tissue_in(cells)
            outputs = self._runner.probabilities(pixels.result(), self._brightest)
            for raster, values in zip(self.rasters, outputs, strict=True):
                total = cv2.add(raster.read(cells), values * weights, dtype=cv2.CV_8U)
                raster.write(cells, np.asarray(total, np.uint8))
            progress(count / len(windows))

    def _cells(self, box: Box) -> Box:
        return box.scaled(1 / self._stride)

    def _tissue_in(self, cells: Box) -> NDArray[np.uint8]:
        return self._tissue.read(cells, self._downsample * self._stride)

    def _read_whole(self, image: ImageSource, downsample: float) -> ImageSource:
        whole = self._size.box
        if max(self._size) <= RESAMPLED_SIDE:
            return ArrayImage(image.read(whole, downsample))
        pixels = np.empty((*whole.shape, 3), np.uint8)

        def fill(part: Box) -> None:
            pixels[part.slices_in(whole)] = image.read(part, downsample)

        list(self._readers.map(fill, whole.tiles(RESAMPLED_SIDE)))
        return ArrayImage(pixels)

    def _read_ahead(self, windows: list[Box]) -> Iterator[tuple[Box, Future[Pixels]]]:
        reads = (partial(read_window, self._image, window, self._downsample) for window in windows)
        return zip(windows, started_ahead(self._readers, reads, self._windows_ahead), strict=True)
