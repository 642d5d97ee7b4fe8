"""Parts of a mask, chosen by their labels."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from epith_core.masks.chunkwise import combine
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.mask import ALL_FLAGS, EPITHELIUM, LABEL, UNKNOWN, label_areas, label_bits, label_codes
from epith_core.masks.raster import Raster


def without_labels(mask: Raster) -> Raster:
    return combine(lambda pixels: pixels & np.uint8(ALL_FLAGS ^ LABEL), mask)


def by_label(mask: Raster) -> Iterator[tuple[Label | None, Raster]]:
    """The epithelium of each label that the mask has, known or not, as 0 and 1."""
    drawn = combine(lambda pixels: pixels & np.uint8(EPITHELIUM | LABEL), mask)
    for label in label_areas(drawn):
        yield label, combine(partial(np.equal, label_bits(label) | EPITHELIUM), drawn)


def squamous_only(mask: Raster) -> Raster:
    """The mask with its glandular epithelium as other tissue. Epithelium of unknown kind stays."""
    kept = [UNKNOWN if label and label.kind == Label.GLANDULAR else ALL_FLAGS for label in LABEL_BY_CODE]
    return combine(lambda pixels: pixels & np.array(kept, np.uint8).take(label_codes(pixels)), mask)
