"""How well a predicted mask agrees with the truth, over the truth's known pixels."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epith_core.errors import InputError
from epith_core.masks.chunkwise import combine, keys_near
from epith_core.masks.mask import EPITHELIUM, UNKNOWN, is_epithelium, is_known
from epith_core.masks.raster import Raster

METRIC_NAMES = ("jaccard", "dice", "pixel_accuracy", "mean_iou", "fw_iou", "precision", "recall")


class Confusion(NamedTuple):
    """Counts of mask pixels, with epithelium as the positive class."""

    tp: int
    fp: int
    fn: int
    tn: int

    def scores(self) -> dict[str, float | None]:
        """Each of `METRIC_NAMES`; None where it is undefined."""
        return {name: None if math.isnan(score) else float(score) for name, score in score_arrays(*self).items()}


class BoundaryDistances(NamedTuple):
    mean_px: float
    """The mean distance from each outline pixel of either mask to the nearest of the other."""
    hausdorff95_px: float
    """The larger of the two directions' 95th percentiles."""


def score_arrays(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, tn: ArrayLike) -> dict[str, NDArray[np.float64]]:
    """Each of `METRIC_NAMES` for counts, or for whole columns of them; NaN where it is undefined."""
    hit, extra, lost, rest = (np.asarray(count, np.float64) for count in (tp, fp, fn, tn))
    total = hit + extra + lost + rest
    with np.errstate(invalid="ignore"):
        jaccard, other_jaccard = hit / (hit + extra + lost), rest / (rest + extra + lost)
        return {
            "jaccard": jaccard,
            "dice": 2 * hit / (2 * hit + extra + lost),
            "pixel_accuracy": (hit + rest) / total,
            "mean_iou": (jaccard + other_jaccard) / 2,
            # A class that is in neither mask has no weight, so it need not have a score.
            "fw_iou": ((hit + lost) * np.nan_to_num(jaccard) + (rest + extra) * np.nan_to_num(other_jaccard)) / total,
            "precision": hit / (hit + extra),
            "recall": hit / (hit + lost),
        }


def confusion(predicted: Raster, truth: Raster) -> Confusion:
    _check_sizes(predicted, truth)
    stored = {*predicted.chunks, *truth.chunks}
    unstored_area = truth.size.area - sum(truth.chunk_box(key).size.area for key in stored)
    counts = unstored_area * _count(*(np.full((1, 1), raster.fill, np.uint8) for raster in (predicted, truth)))
    for key in stored:
        if key in truth.chunks or not truth.fill & UNKNOWN:
            counts += _count(predicted.chunk(key), truth.chunk(key))
    return Confusion(*counts.tolist())


def boundary_distances(predicted: Raster, truth: Raster) -> BoundaryDistances | None:
    """The distances between two masks' outlines, in mask pixels; None unless both have one.

    An outline pixel is epithelium that shares a side with other tissue. Unknown areas and the image's edge make none.
    """
    from scipy.spatial import KDTree

    _check_sizes(predicted, truth)
    visible = combine(lambda drawn, known: drawn & EPITHELIUM | known & UNKNOWN, predicted, truth)
    outlines = _outline_pixels(visible), _outline_pixels(truth)
    if not all(len(outline) for outline in outlines):
        return None
    directions = [
        KDTree(target, leafsize=32, balanced_tree=False).query(source)[0]
        for source, target in (outlines, outlines[::-1])
    ]
    return BoundaryDistances(
        float(np.concatenate(directions).mean()), float(max(np.percentile(distances, 95) for distances in directions))
    )


def _check_sizes(predicted: Raster, truth: Raster) -> None:
    if predicted.size != truth.size:
        sizes = (f"{size.width:,} × {size.height:,}" for size in (predicted.size, truth.size))
        raise InputError("The prediction is {} px and the truth is {} px. They must be one size.".format(*sizes))


def _count(predicted: NDArray[np.uint8], truth: NDArray[np.uint8]) -> NDArray[np.int64]:
    known = is_known(truth)
    marked, true = is_epithelium(predicted) & known, is_epithelium(truth) & known
    tp, positives, trues = np.count_nonzero(marked & true), np.count_nonzero(marked), np.count_nonzero(true)
    return np.array([tp, positives - tp, trues - tp, np.count_nonzero(known) - positives - trues + tp], np.int64)


def _outline_pixels(mask: Raster) -> NDArray[np.intp]:
    """The x and y of each pixel on a mask's outline."""
    found = [np.zeros((0, 2), np.intp)]
    for key in keys_near(mask, 1) if mask.fill & EPITHELIUM else mask.chunks:
        box = mask.chunk_box(key)
        window = box.grow(1).intersect(mask.size.box)
        pixels = np.full(box.grow(1).shape, UNKNOWN, np.uint8)
        pixels[window.slices_in(box.grow(1))] = mask.read(window) & (EPITHELIUM | UNKNOWN)
        other = pixels == 0
        beside_other = other[:-2, 1:-1] | other[2:, 1:-1] | other[1:-1, :-2] | other[1:-1, 2:]
        rows, columns = np.divmod(np.flatnonzero((pixels[1:-1, 1:-1] == EPITHELIUM) & beside_other), box.width)
        found.append(np.stack([columns + box.left, rows + box.top], axis=1))
    return np.concatenate(found)
