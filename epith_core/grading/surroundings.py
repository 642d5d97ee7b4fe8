"""What lies around a piece: stroma, or glass."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.grading.curves import Flags, PointArray, Values
from epith_core.grading.stains import Map, Stains
from epith_core.images.source import ImageSource
from epith_core.masks.raster import Raster

CELL_UM = 4.0
MOST_CELLS = 1_000_000
REACH_UM = 160.0
KERATIN_UM = 40.0
WIDEST_CLEFT_UM = 28.0
"""Narrower gaps, as between collagen fibres, are not the glass above a surface."""


@dataclass(frozen=True)
class Surroundings:
    """`box` is in the grid of `downsample`. Points and distances are in image pixels."""

    tissue: Map
    """From 0 for glass to 1 for tissue; NaN on epithelium and beyond the image."""
    glass_distances: Map
    box: Box
    downsample: int
    microns_per_pixel: float

    @classmethod
    def of(
        cls, image: ImageSource, stains: Stains, mask: Raster, mask_downsample: int, bounds: Box, microns: float
    ) -> Self:
        """`bounds` is in the grid of `mask`, which is 0 off the epithelium; `microns` is per image pixel."""
        cell_um = microns * mask_downsample
        bounds = bounds.grow(math.ceil(REACH_UM / cell_um)).intersect(mask.size.box)
        octaves = max(round(math.log2(CELL_UM / cell_um)), math.ceil(math.log2(bounds.size.area / MOST_CELLS) / 2), 0)
        step = 2**octaves
        box, downsample = bounds.scaled(1 / step), step * mask_downsample
        tissue, epithelium = stains.tissue(image.read(box, downsample)), mask.read(box, step) > 0
        cleft = np.ones((round(WIDEST_CLEFT_UM / (cell_um * step)) | 1,) * 2, np.uint8)
        solid = cv2.morphologyEx(((tissue > 0.5) | epithelium).view(np.uint8), cv2.MORPH_CLOSE, cleft)
        distances = np.asarray(np.minimum(cv2.distanceTransform(solid, cv2.DIST_L2, 5), 1e6) * downsample, np.float32)
        tissue[epithelium] = np.nan
        return cls(np.pad(tissue, 1, constant_values=np.nan), np.pad(distances, 1, "edge"), box, downsample, microns)

    def is_beside_glass(self, points: PointArray, radii: Values) -> Flags:
        """An axis that keeps to such points follows the surface, and does not dive into a ridge."""
        return self._at(self.glass_distances, points) < 1.2 * radii + KERATIN_UM / self.microns_per_pixel

    def tissue_beyond(self, edge: PointArray, outwards: PointArray) -> float | None:
        """The share of tissue in the band outside an edge; None if none of that band is in view."""
        steps = np.linspace(0.04, 1, 24)[:, None, None] ** 1.5 * REACH_UM / self.microns_per_pixel
        shares = self._at(self.tissue, edge + steps * outwards)
        in_view = shares[~np.isnan(shares)]
        return float(in_view.mean()) if len(in_view) > 0.02 * shares.size else None

    def _at(self, values: Map, points: PointArray) -> NDArray[np.float64]:
        cells = np.floor(points / self.downsample - self.box[:2]).astype(np.intp) + 1
        rows, columns = cells[..., 1].clip(0, values.shape[0] - 1), cells[..., 0].clip(0, values.shape[1] - 1)
        return np.asarray(values[rows, columns], np.float64)
