"""The patch values that tools write."""

from functools import reduce

import cv2
import numpy as np

from epith_core.geometry import Box
from epith_core.masks.chunkwise import combine
from epith_core.masks.labels import Label
from epith_core.masks.mask import (
    EPITHELIUM,
    IGNORED,
    LABEL,
    OUTLINE,
    PAINTED,
    UNREVIEWED,
    label_bits,
    operation,
    replacing,
)
from epith_core.masks.raster import Bytes2D, Raster

ADD = operation(set_=EPITHELIUM | PAINTED)
ERASE = operation(clear=EPITHELIUM, set_=PAINTED)
IGNORE = operation(set_=IGNORED)
STOP_IGNORING = operation(clear=IGNORED)
MARK_REVIEWED = operation(clear=UNREVIEWED)
MARK_UNREVIEWED = operation(set_=UNREVIEWED)


def labelling(label: Label | None) -> int:
    """Gives epithelium that label, or takes its label away. Other pixels stay as they are."""
    return operation(clear=LABEL, set_=label_bits(label))


def bounds(patch: Raster) -> Box:
    """Around the pixels that a patch, which must not be empty, acts on."""
    boxes = []
    for key in patch.chunks:
        (left, top, width, height), chunk = cv2.boundingRect(patch.chunk(key)), patch.chunk_box(key)
        boxes.append(Box(chunk.left + left, chunk.top + top, chunk.left + left + width, chunk.top + top + height))
    return reduce(Box.union, boxes)


def patch_where(selection: Raster, value: int) -> Raster:
    """The patch that applies `value` wherever a 0/1 raster is 1."""
    return combine(lambda selected: selected * value, selection)


def painted_pixels(mask: Raster) -> Raster:
    """The patch that paints again what a person has painted or erased on a mask, with any label."""

    def again(flags: Bytes2D) -> Bytes2D:
        values = np.where(flags & (EPITHELIUM | LABEL) == EPITHELIUM, np.uint8(ADD), replacing(flags, OUTLINE))
        return np.where(flags & PAINTED, values, np.uint8(0))

    return combine(again, mask)
