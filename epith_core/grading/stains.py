"""What the colours of an H&E image say: how much of each stain a pixel holds, and whether it is tissue or glass."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.color import hed_from_rgb

from epith_core.images.rgb import Pixels
from epith_core.images.source import ImageSource

Map = NDArray[np.float32]

OVERVIEW_SIDE = 512
USUAL_GLASS = (243.0, 243.0, 243.0)
GLASS_RANGE = 4
CONTRAST_OF_GLASS = 12
DARKEST_GLASS = 150
PINKEST_GLASS = 14
PINKNESS_OF_GLASS, PINKNESS_OF_TISSUE = 2.0, 8.0


@dataclass(frozen=True)
class Stains:
    """Colours are taken relative to the image's own glass, so a lamp's cast is not mistaken for stain."""

    glass: tuple[float, ...]

    @classmethod
    def of(cls, image: ImageSource) -> Self:
        downsample = 1 << (max(image.size) // OVERVIEW_SIDE).bit_length()
        overview = cv2.blur(image.read(image.size.reduced(downsample).box, downsample), (3, 3))
        # In a dim photograph, specks of stroma are brighter than the glass, but only glass is smooth too.
        is_smooth = _contrast(overview) < CONTRAST_OF_GLASS
        if not is_smooth.any():
            return cls(USUAL_GLASS)
        pixels = overview[is_smooth]
        brightness = pixels.mean(axis=1, dtype=np.float32)
        brightest = pixels[brightness >= np.percentile(brightness, 97) - GLASS_RANGE].mean(axis=0, dtype=np.float64)
        is_glass = brightest[1] >= DARKEST_GLASS and _pinkness(brightest) <= PINKEST_GLASS
        return cls(tuple(brightest.tolist()) if is_glass else USUAL_GLASS)

    def separate(self, pixels: Pixels) -> tuple[Map, Map, Map]:
        """The optical densities of haematoxylin, of eosin, and of everything in green light."""
        levels = np.maximum(np.arange(256), 4)[:, None, None]
        table = np.log10(np.maximum(self.glass, 1) / levels).clip(0).astype(np.float32)
        density = cv2.LUT(pixels, table)
        haematoxylin, eosin = cv2.split(np.maximum(cv2.transform(density, hed_from_rgb.T[:2]), 0))
        return (
            np.asarray(haematoxylin, np.float32),
            np.asarray(eosin, np.float32),
            np.array(density[..., 1], np.float32),
        )

    def tissue(self, pixels: Pixels) -> Map:
        """From 0 for glass to 1 for tissue, which is pink or else rough. Shadows are grey and smooth."""
        blurred = cv2.blur(pixels, (3, 3))
        balanced = blurred * (255 / np.maximum(self.glass, 1)).astype(np.float32)
        pink = (_pinkness(balanced) - PINKNESS_OF_GLASS) / (PINKNESS_OF_TISSUE - PINKNESS_OF_GLASS)
        rough = _contrast(blurred) / np.float32(CONTRAST_OF_GLASS) - 1
        return np.asarray(np.maximum(pink, rough).clip(0, 1), np.float32)


def _contrast(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    return np.asarray(cv2.morphologyEx(pixels[..., 1], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), np.uint8)


def _pinkness(rgb: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray((rgb[..., 0] + rgb[..., 2]) / 2 - rgb[..., 1])
