"""Epithelium that is added beside labelled epithelium takes its label."""

import math

import cv2
import numpy as np

from epith_core.masks.mask import LABEL, OUTLINE, is_epithelium, patched, replacing
from epith_core.masks.raster import Raster
from epith_core.masks.tools.operations import bounds

MOST_CELLS = 4_000_000


def with_inherited_labels(patch: Raster, mask: Raster) -> Raster:
    """Each area that the patch adds gets the labels of the nearest epithelium that it joins.

    Only the part of `mask` within a pixel of the patch's chunks need be true.
    """
    if not patch.chunks:
        return patch
    around = bounds(patch).grow(1)
    step = math.ceil(math.sqrt(around.size.area / MOST_CELLS))
    box = around.scaled(1 / step).grow(step > 1)
    before = mask.read(box, step)
    if not (before & LABEL).any():
        return patch
    added = is_epithelium(patched(before, patch.read(box, step))) & ~is_epithelium(before)
    joined = is_epithelium(before) & (cv2.dilate(added.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)
    if not (before[joined] & LABEL).any():
        return patch
    nearest = cv2.distanceTransformWithLabels((~joined).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[
        1
    ]
    areas = np.asarray(cv2.connectedComponents((added | joined).view(np.uint8))[1], np.int32)
    is_apart = (areas > 0) & ~np.isin(areas, areas[joined])
    labels = (before[joined] & np.uint8(LABEL)).take(np.asarray(nearest, np.int32) - 1) * ~is_apart
    inherited = Raster(patch.size)
    for key in patch.chunks:
        chunk, pixels, operations = patch.chunk_box(key), mask.chunk(key), patch.chunk(key)
        rows = (np.arange(chunk.top, chunk.bottom) // step - box.top).clip(0, box.height - 1)
        columns = (np.arange(chunk.left, chunk.right) // step - box.left).clip(0, box.width - 1)
        after = patched(pixels, operations)
        is_new = is_epithelium(after) & ~is_epithelium(pixels) & (after & LABEL == 0)
        inherited.set_chunk(key, np.where(is_new, replacing(after | labels[rows][:, columns], OUTLINE), operations))
    return inherited
