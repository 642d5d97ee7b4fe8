"""The value and the colour of each class in Epith's label PNGs."""

import numpy as np
from numpy.typing import NDArray

from epith_core.masks.files.classes import BLACK, EPITHELIUM_CLASS
from epith_core.masks.labels import UNLABELLED_COLOUR, Label
from epith_core.masks.mask import is_epithelium, label_codes
from epith_core.masks.raster import Bytes2D

CLASSES = {BLACK: (0, 0, 0), EPITHELIUM_CLASS: UNLABELLED_COLOUR, **{label.value: label.colour for label in Label}}
"""With their colours, in the order of their values."""


def label_values(pixels: Bytes2D) -> Bytes2D:
    """0 for other tissue, 1 for epithelium with no label, and the labels from 2."""
    return label_codes(pixels) + is_epithelium(pixels).view(np.uint8)


def classes_of(colours: NDArray[np.float64]) -> list[str] | None:
    """The class that each row of red, green and blue stands for, if they are all Epith's own colours."""
    if len(colours) > len(CLASSES) or colours.shape[1] != 3:
        return None
    matches = (colours[:, None] == list(CLASSES.values())).all(axis=2)
    return [list(CLASSES)[value] for value in matches.argmax(axis=1)] if matches.any(axis=1).all() else None
