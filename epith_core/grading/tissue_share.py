"""How much of what is not epithelium is tissue, and not glass or a lumen."""

import math
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from epith_core.grading.stains import Stains
from epith_core.grading.surroundings import CELL_UM, WIDEST_CLEFT_UM
from epith_core.images.source import ImageSource
from epith_core.images.tissue import find_tissue
from epith_core.masks.chunkwise import resampled
from epith_core.masks.mask import EPITHELIUM, UNKNOWN
from epith_core.masks.raster import Raster

TILE_CELLS = 512


def other_tissue_share(image: ImageSource, mask: Raster, mask_downsample: int, microns_per_pixel: float) -> float:
    """Of the mask's known pixels outside the epithelium. Narrow clefts, as between collagen fibres, are tissue."""
    downsample = 2 ** max(0, round(math.log2(CELL_UM / microns_per_pixel)))
    cleft = round(WIDEST_CLEFT_UM / (microns_per_pixel * downsample)) | 1
    stains, grid, tissue, counted = Stains.of(image), image.size.reduced(downsample).box, 0, 0
    with ThreadPoolExecutor(1) as reader:
        # It is generous at the tissue's edge, but is not fooled by dust or a coverslip.
        roughly = find_tissue(image, microns_per_pixel, reader)
    for tile in grid.tiles(TILE_CELLS):
        other = resampled(mask, tile, downsample / mask_downsample) & (EPITHELIUM | UNKNOWN) == 0
        counted += int(np.count_nonzero(other))
        if (candidates := other & (roughly.read(tile, downsample) > 0)).any():
            context = tile.grow(cleft).intersect(grid)
            stained = (stains.tissue(image.read(context, downsample)) > 0.5).view(np.uint8)
            solid = cv2.morphologyEx(stained, cv2.MORPH_CLOSE, np.ones((cleft, cleft), np.uint8))
            tissue += int(np.count_nonzero(solid[tile.slices_in(context)][candidates]))
    return tissue / counted if counted else 0.0
