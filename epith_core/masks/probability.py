"""A network's output for one image, kept at the network's own resolution."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.raster import Bytes2D, Raster


@dataclass(frozen=True)
class ProbabilityMap:
    """The probability of epithelium, 0 to 255, in cells of `downsample` image pixels. Skipped glass is 0."""

    raster: Raster
    downsample: float

    def read(self, box: Box, downsample: float = 1.0) -> Bytes2D:
        """The probability in `box` of the image's grid of that downsample, interpolated between cell centres."""
        if self.downsample % downsample == 0:
            return self._enlarged(box, int(self.downsample / downsample))
        step = max(1, int(downsample / self.downsample))
        ratio = downsample / (self.downsample * step)
        cells = self.raster.size.reduced(step)
        columns = _positions(box.left, box.right, ratio, cells.width)
        rows = _positions(box.top, box.bottom, ratio, cells.height)
        window = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 2, int(rows[-1]) + 2)
        values = self.raster.read(window, step)
        if not values.any():
            return np.zeros(box.shape, np.uint8)
        # Across first, while there are few rows: the second pass then copies whole rows.
        across = _interpolate_rows(values.T.astype(np.float32), columns - window.left)
        return np.asarray(cv2.convertScaleAbs(_interpolate_rows(across.T.copy(), rows - window.top)), np.uint8)

    def _enlarged(self, box: Box, times: int) -> Bytes2D:
        """The usual case, a whole number of pixels to a cell, in a fraction of the time."""
        window = box.scaled(1 / times).grow(1)
        columns = np.arange(window.left, window.right).clip(0, self.raster.size.width - 1)
        rows = np.arange(window.top, window.bottom).clip(0, self.raster.size.height - 1)
        held = self.raster.read(Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1))
        values = held.take(rows - rows[0], 0).take(columns - columns[0], 1)
        enlarged = cv2.resize(values, None, fx=times, fy=times, interpolation=cv2.INTER_LINEAR_EXACT)
        return np.asarray(enlarged, np.uint8)[box.slices_in(window.scaled(times))]

    def uncertainty(self) -> float:
        """The mean entropy of the cells, in bits: 0 where the network is sure and 1 where it has no idea."""
        counts = sum(
            (np.bincount(self.raster.chunk(key).ravel(), minlength=256) for key in self.raster.chunks), np.zeros(256)
        )
        shares = np.arange(1, 255) / 255
        entropy = -shares * np.log2(shares) - (1 - shares) * np.log2(1 - shares)
        return float(counts[1:255] @ entropy / self.raster.size.area)


def _positions(start: int, stop: int, ratio: float, cells: int) -> NDArray[np.float64]:
    return np.clip((np.arange(start, stop) + 0.5) * ratio - 0.5, 0, cells - 1)


def _interpolate_rows(values: NDArray[np.float32], positions: NDArray[np.float64]) -> NDArray[np.float32]:
    above = positions.astype(np.intp)
    blended: NDArray[np.float32] = np.diff(values, axis=0)[above]
    blended *= (positions - above).astype(np.float32)[:, None]
    blended += values[above]
    return blended
