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


def split_by_case(samples: Sequence[Sample], share: float, seed: int) -> tuple[list[Sample], list[Sample]]:
    """The samples to train on, and those of about `share` of the cases. A lone case is never set aside."""
    keys = [sample.case or f"\0{index}" for index, sample in enumerate(samples)]
    cases = sorted(set(keys))
    aside = set(random.Random(seed).sample(cases, min(max(1, round(share * len(cases))), max(0, len(cases) - 1))))
    pairs = list(zip(keys, samples, strict=True))
    return [sample for key, sample in pairs if key not in aside], [sample for key, sample in pairs if key in aside]


def some_of_each_grade(samples: Sequence[Sample], count: int, seed: int) -> list[Sample]:
    """At most `count` images of each grade, and every image that has none."""
    chosen = [sample for sample in samples if sample.grade is None]
    for grade in sorted({sample.grade for sample in samples if sample.grade is not None}):
        graded = [sample for sample in samples if sample.grade == grade]
        chosen += random.Random(seed).sample(graded, min(count, len(graded)))
    return chosen
