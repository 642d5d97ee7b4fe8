"""The EpithNet paper divides an image by its brightest value."""

import math

from epith_core.images.source import ImageSource
from epith_core.networks.card import ModelCard

OVERVIEW_PIXELS = 4_000_000


def brightest_value(image: ImageSource, card: ModelCard) -> float:
    """The image is read only if the card asks for that normalisation."""
    if card.normalisation != "brightest":
        return 255.0
    downsample = max(1.0, math.sqrt(image.size.area / OVERVIEW_PIXELS))
    return max(1.0, float(image.read(image.size.reduced(downsample).box, downsample).max()))
