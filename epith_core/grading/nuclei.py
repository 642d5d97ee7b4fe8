"""Finding nuclei in the haematoxylin channel."""

from dataclasses import dataclass

import cv2
import numpy as np

from epith_core.grading.curves import Flags, PointArray
from epith_core.grading.stains import Map

CHROMATIN_UM = 0.9
WIDEST_CLUMP_UM = 25.0
LEAST_EXCESS, LEAST_RELATIVE_EXCESS = 0.035, 0.16
"""By how much optical density the faintest nucleus stands out from its cytoplasm."""
SHARE_OF_DARKEST = 0.4
LEAST_RADIUS_UM = 1.2
LEAST_SPACING_UM = 3.0


@dataclass(frozen=True)
class Nuclei:
    pixels: Flags
    centres: PointArray
    """As x and y in the array."""


def find_nuclei(haematoxylin: Map, within: Flags, microns_per_pixel: float) -> Nuclei:
    """Find spots that are darker than the cytoplasm around them. Touching nuclei are split at their waist.

    The pixels `within` set the threshold.
    """

    def square(side_um: float) -> Map:
        return np.ones((max(3, round(side_um / microns_per_pixel) | 1),) * 2, np.float32)

    smooth = cv2.GaussianBlur(haematoxylin, (0, 0), CHROMATIN_UM / microns_per_pixel)
    cytoplasm = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, square(WIDEST_CLUMP_UM))
    # The thin walls between clear cells stand out too, but are no darker than ordinary cytoplasm.
    ordinary = float(np.percentile(smooth[within], 35))
    excess = smooth - np.maximum(cytoplasm, ordinary)
    darkest = float(np.percentile(excess[within], 98))
    pixels = excess > max(LEAST_EXCESS, LEAST_RELATIVE_EXCESS * ordinary, SHARE_OF_DARKEST * darkest)
    depth = cv2.distanceTransform(pixels.view(np.uint8), cv2.DIST_L2, 5)
    relief = cv2.GaussianBlur(depth * excess, (0, 0), 1.2 / microns_per_pixel)
    peaks = (relief == cv2.dilate(relief, square(2 * LEAST_SPACING_UM))) & (depth * microns_per_pixel > LEAST_RADIUS_UM)
    centres = cv2.connectedComponentsWithStats(peaks.view(np.uint8))[3][1:]
    return Nuclei(pixels, np.asarray(centres, np.float64))
