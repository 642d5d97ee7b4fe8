"""An `ImageSource` made of levels: it reads from the nearest finer one and resamples the rest of the way."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.images.levels import ArrayLevel, Level
from epith_core.images.refusals import refusing
from epith_core.images.rgb import WHITE, Pixels
from epith_core.scale import COARSEST_MICRONS_PER_PIXEL, FINEST_MICRONS_PER_PIXEL, MAGNIFICATIONS

LEVEL_TOLERANCE = 1.01
RESAMPLED_SIDE = 1024
SUBPIXELS = 32


class Pyramid:
    """`levels` go from the full resolution down. A scale that no microscope gives, such as 72 dpi, is dropped."""

    def __init__(
        self,
        name: str,
        levels: Sequence[Level],
        microns_per_pixel: float | None = None,
        magnification: float | None = None,
        bounds_origin: tuple[int, int] = (0, 0),
        release: Callable[[], None] = lambda: None,
        *,
        scale_is_bare: bool = False,
    ) -> None:
        self.name = name
        self.stored_levels = tuple(levels)
        self.size: Size = levels[0].size
        self.microns_per_pixel = _within(microns_per_pixel, FINEST_MICRONS_PER_PIXEL, COARSEST_MICRONS_PER_PIXEL)
        self.magnification = _within(magnification, 1, max(MAGNIFICATIONS))
        self.scale_is_bare = scale_is_bare
        self.bounds_origin = bounds_origin
        self.orientation = levels[0].orientation
        self._release = release
        self._halves: dict[Level, Level] = {}
        self._lock = threading.Lock()

    def read(self, box: Box, downsample: float = 1.0) -> Pixels:
        inside = box.intersect(self.size.reduced(downsample).box)
        pixels = np.empty((*box.shape, 3), np.uint8)
        if inside != box:
            pixels[:] = WHITE
        level = self._level_for(downsample)
        with refusing(self.name):
            for part in inside.tiles(RESAMPLED_SIDE):
                pixels[part.slices_in(box)] = _resampled(level, part, downsample / level.downsample)
        return pixels

    def close(self) -> None:
        for level in (*self.stored_levels, *self._halves.values()):
            level.close()
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _level_for(self, downsample: float) -> Level:
        coarsest = max(1, downsample * LEVEL_TOLERANCE)
        level = [level for level in self.stored_levels if level.downsample <= coarsest][-1]
        with self._lock:
            while level.downsample * 2 <= coarsest:
                if level not in self._halves:
                    self._halves[level] = level.halved()
                level = self._halves[level]
        return level


class ArrayImage(Pyramid):
    """Rows × columns × RGB that are already in memory."""

    def __init__(self, pixels: Pixels, microns_per_pixel: float | None = None) -> None:
        super().__init__("The picture", [ArrayLevel(pixels)], microns_per_pixel)


def _within(value: float | None, least: float, most: float) -> float | None:
    return value if value is not None and least <= value <= most else None


def _resampled(level: Level, box: Box, ratio: float) -> Pixels:
    if math.isclose(ratio, 1):
        return level.read(box)
    left, columns = _sample_positions(box.left, box.right, ratio)
    top, rows = _sample_positions(box.top, box.bottom, ratio)
    window = level.read(Box(left, top, left + int(columns[-1]) + 2, top + int(rows[-1]) + 2))
    across, down = np.meshgrid(columns, rows)
    return np.asarray(cv2.remap(window, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8)


def _sample_positions(start: int, stop: int, ratio: float) -> tuple[int, NDArray[np.float32]]:
    """The first pixel needed, and each cell's centre counted from it. Rounding makes them the same in any box."""
    centres = np.round(((np.arange(start, stop) + 0.5) * ratio - 0.5) * SUBPIXELS) / SUBPIXELS
    first = math.floor(centres[0])
    return first, (centres - first).astype(np.float32)
