"""Which of a prediction's epithelium is squamous, and which glandular."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.chunkwise import resampled
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, label_bits
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Bytes2D, ChunkKey, Raster

LEAST_SQUAMOUS = 0.1
"""Epithelium is squamous where the second output, averaged over its neighbourhood, reaches this.

It is far below a half because the networks are sure of glands, and less so of unfamiliar squamous epithelium.
"""
NEIGHBOURHOOD_UM = 200.0
"""The side of the square that is averaged. Only connected epithelium counts, so no strip outvotes a gland below it."""
CELL_UM = 8.0
MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class KindMap:
    """1 where epithelium is glandular and 0 where it is squamous, in cells of `downsample` image pixels.

    Other tissue has the kind of the nearest epithelium, so that the map serves for any threshold.
    """

    raster: Raster
    downsample: float

    @classmethod
    def decided(cls, epithelium: ProbabilityMap, squamous: ProbabilityMap, microns_per_pixel: float) -> Self:
        """From a network's two outputs."""
        cell_um = epithelium.downsample * microns_per_pixel
        step = max(round(CELL_UM / cell_um), math.ceil(math.sqrt(epithelium.raster.size.area / MOST_CELLS)))
        chances, votes = epithelium.raster.read(step=step), squamous.raster.read(step=step)
        inside = chances > min(127, int(chances.max()) // 2)
        glandular = _glandular(inside, votes, round(NEIGHBOURHOOD_UM / (cell_um * step)) | 1)
        if glandular.any():
            to_glandular, to_squamous = (_distances(each) for each in (glandular, inside & ~glandular))
            glandular = to_glandular < to_squamous
        return cls(Raster.from_array(glandular), epithelium.downsample * step)

    def labelled(self, mask: Raster, mask_downsample: int) -> Raster:
        """A predicted mask, 0 and 1, with a kind on all its epithelium."""
        squamous, glandular = (np.uint8(EPITHELIUM | label_bits(kind)) for kind in (Label.SQUAMOUS, Label.GLANDULAR))
        labelled = Raster(mask.size)
        for key in mask.chunks:
            kinds = self._on(mask, key, mask_downsample)
            labelled.set_chunk(key, mask.chunk(key) * (squamous + kinds * (glandular - squamous)))
        return labelled

    def squamous_part(self, epithelium: ProbabilityMap) -> ProbabilityMap:
        """The probability of squamous epithelium alone."""
        cells, kept = epithelium.raster, Raster(epithelium.raster.size)
        for key in cells.chunks:
            kept.set_chunk(key, cells.chunk(key) * (self._on(cells, key, epithelium.downsample) == 0))
        return ProbabilityMap(kept, epithelium.downsample)

    def is_glandular(self, box: Box, downsample: float) -> NDArray[np.bool_]:
        """In `box` of the image's grid of that downsample."""
        return resampled(self.raster, box, downsample / self.downsample) > 0

    def all_squamous(self) -> KindMap:
        return KindMap(Raster(self.raster.size), self.downsample)

    def _on(self, raster: Raster, key: ChunkKey, downsample: float) -> Bytes2D:
        """The kinds in a chunk of another raster. Most chunks have one kind, and get a single value."""
        box, ratio = raster.chunk_box(key), downsample / self.downsample
        near = self.raster.read(box.scaled(ratio).grow(1).intersect(self.raster.size.box))
        return near[:1, :1] if near.min() == near.max() else resampled(self.raster, box, ratio)


def _glandular(inside: NDArray[np.bool_], votes: Bytes2D, side: int) -> NDArray[np.bool_]:
    count, found, boxes, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8), connectivity=4)
    numbers = np.asarray(found, np.int32)
    margins = (votes.astype(np.float32) - 255 * LEAST_SQUAMOUS) * inside
    glandular: NDArray[np.bool_] = (np.bincount(numbers[inside], margins[inside], count) < 0)[numbers]
    for number in np.flatnonzero(boxes[1:, 2:4].max(axis=1, initial=0) > side // 2) + 1:
        left, top, width, height, _ = boxes[number]
        place = np.s_[top : top + height, left : left + width]
        own = numbers[place] == number
        sums = cv2.blur(margins[place] * own, (side, side), borderType=cv2.BORDER_CONSTANT)
        glandular[place][own] = sums[own] < 0
    return glandular


def _distances(cells: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.asarray(cv2.distanceTransform((~cells).view(np.uint8), cv2.DIST_L2, 3), np.float32)
