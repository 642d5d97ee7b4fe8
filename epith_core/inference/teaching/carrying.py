"""Carrying a lesson to another image.

Strokes lie only in mistakes, so alone they overstate how wrong the network is. What carries is the outline that they
led to: a logistic regression learns from it how to adjust the network's logits.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from epith_core.geometry import Box
from epith_core.inference.teaching.features import Scenery, centres_of
from epith_core.inference.teaching.marks import points_of
from epith_core.masks.chunkwise import resampled
from epith_core.masks.mask import EPITHELIUM, IGNORED
from epith_core.masks.raster import Raster

SEEN_AROUND_UM = 512
"""So far from their strokes, reviewers are taken to have looked at the outline."""
SAMPLED_CELLS = 1500
CAUTION = 0.02
"""The penalty on leaving the network's logits."""
FITTING_STEPS = 40


@dataclass(frozen=True)
class Precedent:
    """A sample of a corrected image. Each field has a row a cell."""

    features: Tensor
    logits: Tensor
    is_epithelium: Tensor

    @classmethod
    def of(cls, scenery: Scenery, mask: Raster, marks: Raster, mask_downsample: int) -> Self:
        """From the tile with the most strokes."""
        points = points_of(marks, scenery.microns_per_pixel * mask_downsample)
        tile, _, places = max(scenery.by_tile(points.places_um), key=lambda held: len(held[1]))
        stroked = Box.covering(*places.amin(0).tolist(), *places.amax(0).tolist())
        seen = stroked.grow(round(SEEN_AROUND_UM / scenery.cell_um)).intersect(tile)
        flags = torch.from_numpy(resampled(mask, seen, scenery.cell_px / mask_downsample)).flatten()
        rows = torch.arange(0, len(flags), len(flags) // SAMPLED_CELLS | 1)
        rows = rows[flags[rows] & IGNORED == 0]
        features = scenery.features_at(seen, centres_of(seen)[rows])
        return cls(features, scenery.logits(seen).flatten()[rows], (flags[rows] & EPITHELIUM).float())


def adjustment(scenery: Scenery, precedents: list[Precedent]) -> Tensor:
    """Weights for `adjusted`, on this image's descriptions."""
    design = torch.cat([_design(scenery.describe(each.features), each.logits) for each in precedents])
    logits, wanted = torch.cat([each.logits for each in precedents]), torch.cat([e.is_epithelium for e in precedents])
    weights, penalty = torch.zeros(design.shape[1]), CAUTION * (len(design) + 1)
    # With the largest curvature that the loss can have, no step overshoots.
    step = torch.linalg.inv(design.T @ design / 4 + penalty * torch.eye(design.shape[1]))
    for _ in range(FITTING_STEPS):
        weights += step @ (design.T @ (wanted - torch.sigmoid(logits + design @ weights)) - penalty * weights)
    return weights


def adjusted(descriptions: Tensor, logits: Tensor, weights: Tensor) -> Tensor:
    return logits + _design(descriptions, logits) @ weights


def _design(descriptions: Tensor, logits: Tensor) -> Tensor:
    return torch.column_stack([descriptions, logits / 3, torch.ones_like(logits)])
