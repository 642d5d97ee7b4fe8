"""Model-labelled masks for pictures that have none, made by a teacher and the student that will learn from them."""

from dataclasses import replace

import numpy as np

from epith_core.inference.predict import predict
from epith_core.masks.chunkwise import combine
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.mask import IGNORED
from epith_core.masks.raster import Bytes2D
from epith_core.networks.model import Model
from epith_core.training.samples import Sample


def labelled_by(teacher: Model, student: Model, sample: Sample) -> Sample:
    """Where the two disagree, the mask is unknown: either may be wrong."""
    grid = sample.mask.size, sample.mask_downsample, sample.microns_per_pixel
    with sample.open_image() as image:
        masks = [
            outline_mask(predict(image, model, sample.microns_per_pixel).probability, *grid, model.card.outline)
            for model in (teacher, student)
        ]
    return replace(sample, mask=combine(_agreed, *masks))


def _agreed(first: Bytes2D, second: Bytes2D) -> Bytes2D:
    return np.where(first == second, first, np.uint8(IGNORED))
