"""From a file's samples to the 8-bit RGB that a brightfield picture is meant to be."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""Rows × columns × RGB."""

WHITE = 255
CAMERA_BITS = (8, 10, 12, 14, 16, 32)
BRIGHT_PERCENTILE = 95
"""Not the maximum, which a hot pixel or a burnt-in mark may put beyond what the camera can record."""
SURVEYED_PIXELS = 250_000


@dataclass(frozen=True)
class Encoding:
    """What samples mean. A sample after the colours is alpha."""

    brightest: float = WHITE
    """See `bright_level`. It gives away a camera that fills only 12 of 16 bits."""
    inks: bool = False
    """Samples darken: CMYK, or grey with 0 for white."""
    palette: Pixels | None = None
    has_alpha: bool = True

    def to_rgb(self, samples: NDArray[Any]) -> Pixels:
        """`samples` is rows × columns × samples. What is transparent becomes white."""
        if self.palette is not None:
            return self.palette[samples[..., 0].astype(np.intp)]
        count = 1 if samples.shape[2] < 3 else 4 if self.inks else 3
        colours = _to_bytes(samples[..., :count], self.brightest)
        if self.inks:
            colours = WHITE - colours
        if count == 4:
            colours = _dimmed(colours[..., :3], colours[..., 3])
        elif count == 1:
            colours = np.repeat(colours, 3, axis=2)
        if self.has_alpha and samples.shape[2] > count:
            alpha = samples[..., count]
            # An opaque alpha fills all 16 bits even where the colours fill 12.
            opacity = _to_bytes(alpha, max(self.brightest, float(alpha.max())))
            if opacity.min() < WHITE:
                colours = WHITE - _dimmed(WHITE - colours, opacity)
        return colours


def bright_level(colours: NDArray[Any]) -> float:
    """How bright the light parts of a picture are, from a sample of its values.

    Black and the largest value that the file can hold are passed over: they are borders, captions and scale bars.
    """
    limit = np.inf if colours.dtype.kind == "f" else np.iinfo(colours.dtype).max
    lit = colours[(colours > 0) & (colours < limit)]
    return float(np.percentile(lit, BRIGHT_PERCENTILE, method="lower")) if lit.size else WHITE


def _dimmed(colours: Pixels, share: NDArray[np.uint8]) -> Pixels:
    return np.asarray(cv2.multiply(colours, np.repeat(share[..., None], 3, axis=2), scale=1 / WHITE), np.uint8)


def _to_bytes(samples: NDArray[Any], brightest: float) -> NDArray[np.uint8]:
    if samples.dtype == np.uint8 and brightest >= WHITE:
        return samples
    bits = next((bits for bits in CAMERA_BITS if brightest < 2**bits), CAMERA_BITS[-1])
    if samples.dtype.kind in "bf" or samples.dtype == np.uint8:
        white = 1 if brightest <= 1.5 else brightest if samples.dtype == np.uint8 else 2**bits - 1
        scaled = np.nan_to_num(samples.astype(np.float32)) * (WHITE / white) + 0.5
    else:
        scaled = np.right_shift(samples.astype(np.int16) if samples.itemsize == 1 else samples, bits - 8)
    return np.asarray(scaled.clip(0, WHITE), np.uint8)
