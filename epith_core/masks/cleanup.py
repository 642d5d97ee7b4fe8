"""From a probability map to a predicted mask: the threshold, then the clean-up."""

import math

import cv2
import numpy as np

from epith_core.geometry import Box, Size
from epith_core.masks.chunkwise import for_each_chunk, keys_near
from epith_core.masks.components import holes, objects
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import ChunkKey, Raster
from epith_core.masks.settings import OutlineSettings

BEZIER_SPACING_UM = 16.0
"""How far apart the control points lie along an outline. The paper does not say."""


def outline_mask(
    probability: ProbabilityMap,
    mask_size: Size,
    mask_downsample: int,
    microns_per_image_pixel: float,
    settings: OutlineSettings,
) -> Raster:
    """The predicted mask on the grid of `mask_downsample` image pixels, as 0 and 1."""
    microns_per_pixel = microns_per_image_pixel * mask_downsample
    mask = _threshold(probability, mask_size, mask_downsample, math.ceil(settings.threshold * 255))
    if settings.min_object_um2:
        found = objects(mask)
        mask = _flip(mask, found.select(found.areas_px < settings.min_object_um2 / microns_per_pixel**2))
    if settings.max_hole_um2:
        found = holes(mask)
        mask = _flip(mask, found.select(found.areas_px <= settings.max_hole_um2 / microns_per_pixel**2))
    if settings.largest_only and len(found := objects(mask)) > 1:
        mask = found.one(int(found.areas_px.argmax()))
    if settings.dilate_um:
        mask = dilate(mask, settings.dilate_um / microns_per_pixel)
    if settings.bezier:
        from epith_core.masks.bezier import smooth  # It loads shapely.

        mask = smooth(mask, BEZIER_SPACING_UM / microns_per_pixel)
    return mask


def dilate(mask: Raster, radius_px: float) -> Raster:
    """Add to a 0/1 mask every pixel whose centre is within `radius_px` of one of its own."""
    grown = Raster(mask.size)
    margin = math.floor(radius_px)
    for key in keys_near(mask, margin):
        box = mask.chunk_box(key)
        pixels = mask.read(box.grow(margin))
        if pixels.any() and not pixels.all():
            pixels = (cv2.distanceTransform(pixels ^ 1, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= radius_px).view(np.uint8)
        grown.set_chunk(key, pixels[box.slices_in(box.grow(margin))])
    return grown


def _flip(mask: Raster, pixels: Raster) -> Raster:
    flipped = mask.copy()
    for key in pixels.chunks:
        flipped.set_chunk(key, mask.chunk(key) ^ pixels.chunk(key))
    return flipped


def _threshold(probability: ProbabilityMap, size: Size, downsample: int, level: int) -> Raster:
    mask, cells = Raster(size), probability.raster
    cells_per_pixel = downsample / probability.downsample
    reach = math.ceil(2 * cells_per_pixel) + 1  # Cells beyond a box that its interpolation can draw on.

    def window(key: ChunkKey) -> Box:
        return mask.chunk_box(key).scaled(cells_per_pixel).grow(reach).intersect(cells.size.box)

    some_above: set[ChunkKey] = set()
    for cell_key in cells.keys_in(cells.size.box) if cells.fill >= level else cells.chunks:
        box, values = cells.chunk_box(cell_key), cells.chunk(cell_key)
        for key in mask.keys_in(box.grow(reach).scaled(1 / cells_per_pixel)):
            if values[window(key).intersect(box).slices_in(box)].max(initial=0) >= level:
                some_above.add(key)

    def fill(key: ChunkKey) -> None:
        box = mask.chunk_box(key)
        if cells.read(window(key)).min() >= level:
            mask.set_chunk(key, np.ones(box.shape, np.uint8))
        else:
            mask.set_chunk(key, (probability.read(box, downsample) >= level).view(np.uint8))

    for_each_chunk(fill, some_above)
    mask.chunks = dict(sorted(mask.chunks.items()))
    return mask
