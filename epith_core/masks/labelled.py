"""Parts of a mask, chosen by their labels."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from epith_core.masks.chunkwise import combine
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.mask import EPITHELIUM, LABEL, UNKNOWN, label_areas, label_bits, label_codes, pixel_counts
from epith_core.masks.raster import Bytes2D, Raster

_IS_GLANDULAR = np.array([label is not None and label.kind == Label.GLANDULAR for label in LABEL_BY_CODE])
_IS_GRADE = np.array([label is not None and label.is_grade for label in LABEL_BY_CODE])


def is_graded(pixels: Bytes2D) -> NDArray[np.bool_]:
    return _IS_GRADE.take(label_codes(pixels))


def is_glandular(pixels: Bytes2D) -> NDArray[np.bool_]:
    return _IS_GLANDULAR.take(label_codes(pixels))


def labels_drawn(mask: Raster) -> list[Label]:
    """On any of its epithelium, known or not."""
    by_code = pixel_counts(mask).reshape(16, -1).sum(axis=1)
    return [label for label in Label if by_code[label.code]]


def by_label(mask: Raster) -> Iterator[tuple[Label | None, Raster]]:
    """The epithelium of each label that the mask has, known or not, as 0 and 1."""
    drawn = combine(lambda pixels: pixels & np.uint8(EPITHELIUM | LABEL), mask)
    for label in label_areas(drawn):
        yield label, combine(partial(np.equal, label_bits(label) | EPITHELIUM), drawn)


def squamous_only(mask: Raster) -> Raster:
    """The mask with its glandular epithelium as other tissue. Epithelium of unknown kind stays."""
    return combine(lambda pixels: np.where(is_glandular(pixels), pixels & np.uint8(UNKNOWN), pixels), mask)
