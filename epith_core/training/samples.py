"""What the training loop learns from."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from epith_core.images.source import ImageSource
from epith_core.masks.raster import Raster


@dataclass(frozen=True)
class Sample:
    """An image and its truth. Only the mask's known pixels train."""

    open_image: Callable[[], ImageSource]
    """Called, from any thread, whenever pixels are needed. The loop closes what it returns."""
    mask: Raster
    mask_downsample: int
    microns_per_pixel: float
    case: str | None = None
    """An image with no case is its own."""
    content_hash: str = ""
    truth_version: int | None = None
    grade: str | None = None
    weight: float | None = None
    """How often it is drawn. By default, the square root of its known area, so that no slide drowns the pictures."""
    kind: str | None = None
    """Either "squamous" or "glandular", if all its epithelium that has no label is known to be one of them."""


def set_some_aside(samples: Sequence[Sample], share: float, seed: int) -> tuple[list[Sample], list[Sample]]:
    """The images to train on, and about `share` of them. A lone image is never set aside."""
    shuffled = random.Random(seed).sample(samples, len(samples))
    count = min(max(1, round(share * len(samples))), max(0, len(samples) - 1))
    return shuffled[count:], shuffled[:count]


def some_of_each_grade(samples: Sequence[Sample], count: int, seed: int) -> list[Sample]:
    """At most `count` images of each grade, and every image that has none."""
    chosen = [sample for sample in samples if sample.grade is None]
    for grade in sorted({sample.grade for sample in samples if sample.grade is not None}):
        graded = [sample for sample in samples if sample.grade == grade]
        chosen += random.Random(seed).sample(graded, min(count, len(graded)))
    return chosen
