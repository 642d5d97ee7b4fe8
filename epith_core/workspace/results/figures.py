"""The figures that sum up one outline. They are in the image's pixels, so they hold whatever its calibration."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from epith_core.grading.measurements import MEASURING_VERSION, PIECES_VERSION, THIRDS, Piece, Third
from epith_core.images.source import ImageSource
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.mask import UNKNOWN, UNREVIEWED, count_flags, label_areas
from epith_core.masks.raster import Raster

_FIGURES_VERSION = 1
"""Raise it when a figure is worked out differently."""


def label_name(label: Label | None) -> str:
    return label.lower() if label else "unlabelled"


AREAS = ["image", "reviewed", "region", "tissue", "epithelium", *map(label_name, LABEL_BY_CODE)]
"""The region is what is known, and holds all the areas after it."""
COUNTS = ["strips", "segments"]
MEANS = ["thickness", *(f"{third}_{field.name}" for third in THIRDS for field in fields(Third))]
"""Over the segments, weighted by their lengths."""
FIGURES = [*AREAS, *COUNTS, "strip_length", "least_thickness", "greatest_thickness", *MEANS]
METHOD = hashlib.sha256(repr((_FIGURES_VERSION, MEASURING_VERSION, PIECES_VERSION, FIGURES)).encode()).hexdigest()[:12]
"""Stored figures of another method are made again."""


def outline_figures(
    source: ImageSource, mask: Raster, mask_downsample: int, microns_per_pixel: float, pieces: Sequence[Piece]
) -> NDArray[np.float64]:
    """A value for each of `FIGURES`; NaN where it is undefined."""
    from epith_core.grading.tissue_share import other_tissue_share  # It loads scikit-image.

    by_label = label_areas(mask)
    epithelium, region = sum(by_label.values()), count_flags(mask, UNKNOWN, 0)
    rest = region - epithelium
    tissue = epithelium + (rest and round(rest * other_tissue_share(source, mask, mask_downsample, microns_per_pixel)))
    areas = [mask.size.area, count_flags(mask, UNREVIEWED, 0), region, tissue, epithelium]
    areas += [by_label.get(label, 0) for label in LABEL_BY_CODE]
    return np.array([*(area * mask_downsample**2 for area in areas), *_of_strips(pieces, epithelium > 0)], np.float64)


def _of_strips(pieces: Sequence[Piece], has_epithelium: bool) -> list[float]:
    segments = [segment for piece in pieces for segment in piece.counted]
    if not segments:
        return [0, 0, math.nan if has_epithelium else 0, *[math.nan] * (2 + len(MEANS))]
    lengths = np.array([segment.length_px for segment in segments])
    thickness, least, greatest = np.transpose([segment.chords_px for segment in segments])
    by_third = [[value for third in segment.thirds for value in vars(third).values()] for segment in segments]
    means = np.ma.average(np.ma.masked_invalid(np.column_stack([thickness, by_third])), axis=0, weights=lengths)
    strips = sum(bool(piece.counted) for piece in pieces)
    return [strips, len(segments), lengths.sum(), least.min(), greatest.max(), *np.ma.filled(means, np.nan)]
