"""Model-labelled masks for pictures that have none, made by two teachers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epith_core.inference.predict import predict
from epith_core.masks.chunkwise import combine
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.mask import IGNORED
from epith_core.masks.raster import Bytes2D, Raster
from epith_core.networks.model import Model
from epith_core.training.samples import Sample


class Teaching:
    """Each teacher outlines the pictures once, however many models then learn from it."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._masks: dict[str, list[Raster]] = {}

    def labelled_by(self, first: Model, second: Model) -> list[Sample]:
        """Where the two disagree, the mask is unknown: either may be wrong."""
        masks = zip(self._samples, self._masks_by(first), self._masks_by(second), strict=True)
        return [replace(sample, mask=combine(_agreed, *pair)) for sample, *pair in masks]

    def _masks_by(self, teacher: Model) -> list[Raster]:
        if teacher.content_hash not in self._masks:
            self._masks[teacher.content_hash] = [_outline(each, teacher) for each in self._samples]
        return self._masks[teacher.content_hash]


def _outline(sample: Sample, model: Model) -> Raster:
    with sample.open_image() as image:
        probability = predict(image, model, sample.microns_per_pixel).probability
    grid = sample.mask.size, sample.mask_downsample, sample.microns_per_pixel
    return outline_mask(probability, *grid, model.card.outline)


def _agreed(first: Bytes2D, second: Bytes2D) -> Bytes2D:
    return np.where(first == second, first, np.uint8(IGNORED))
