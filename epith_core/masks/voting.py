"""Several people's masks of one image, taken together."""

from collections.abc import Sequence

import numpy as np

from epith_core.masks.chunkwise import combine
from epith_core.masks.labelled import labels_drawn
from epith_core.masks.labels import Label
from epith_core.masks.mask import (
    EPITHELIUM,
    IGNORED,
    LABEL,
    UNKNOWN,
    UNREVIEWED,
    is_epithelium,
    is_known,
    label_codes,
    pixel_counts,
)
from epith_core.masks.metrics import Confusion, confusion
from epith_core.masks.raster import Bytes2D, Raster


def majority_mask(masks: Sequence[Raster]) -> Raster:
    """Each pixel as most of the masks that know it have it. A tie is ignored, and so is unknown."""
    return combine(_vote, *masks)


def _vote(*pixels: Bytes2D) -> Bytes2D:
    flags = np.stack(pixels)
    drawn, known = is_epithelium(flags), is_known(flags)
    lead = (drawn & known).sum(axis=0, dtype=np.int16) - (~drawn & known).sum(axis=0, dtype=np.int16)
    epithelium = _commonest(flags & np.uint8(LABEL) * known) | np.uint8(EPITHELIUM)
    voted = np.where(lead == 0, np.uint8(IGNORED), (lead > 0) * epithelium)
    # What nobody has reviewed stays so, with the outline that all have left there.
    common = np.bitwise_and.reduce(flags)
    return np.where(common & UNREVIEWED, common & np.uint8(EPITHELIUM | UNKNOWN), voted)


def _commonest(labels: Bytes2D) -> Bytes2D:
    """For each pixel, the label that more than half of those who gave one agree on, or else none."""
    voters, winner = np.count_nonzero(labels, axis=0), np.zeros_like(labels[0])
    for own in labels:
        np.copyto(winner, own, where=(own > 0) & (2 * np.count_nonzero(labels == own, axis=0) > voters))
    return np.asarray(winner)


def overlap(first: Raster, second: Raster) -> Confusion:
    """The first against the second, over the pixels that both know."""
    return confusion(first, combine(lambda one, other: other | one & np.uint8(UNKNOWN), first, second))


def overlap_by_grade(first: Raster, second: Raster) -> dict[str, tuple[int, int]] | None:
    """For each grade, the pixels that both label with it and that either does, of those that both know.

    None unless both have labelled some grade, as a reader who only outlines has said nothing of them.
    """
    if not all(any(label.is_grade for label in labels_drawn(mask)) for mask in (first, second)):
        return None
    pairs = combine(
        lambda one, other: (one & np.uint8(LABEL) | label_codes(other)) * is_known(one | other), first, second
    )
    table = pixel_counts(pairs).reshape(16, 16)
    both, either = table.diagonal(), table.sum(axis=0) + table.sum(axis=1) - table.diagonal()
    return {
        each: (int(both[each.code]), int(either[each.code])) for each in Label if each.is_grade and either[each.code]
    }
