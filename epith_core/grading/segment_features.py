"""The nuclear, stain and texture measures of one segment."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from skimage.feature import graycomatrix, graycoprops

from epith_core.geometry import Box
from epith_core.grading.curves import Flags
from epith_core.grading.measurements import BANDS, THIRDS, PieceStatus, Segment, Third
from epith_core.grading.nuclei import WIDEST_CLUMP_UM, find_nuclei
from epith_core.grading.stains import Map, Stains
from epith_core.images.source import ImageSource
from epith_core.masks.labels import LABEL_BY_CODE
from epith_core.masks.mask import is_epithelium, label_codes
from epith_core.masks.raster import Bytes2D, Raster

COARSEST_UM = 1.1
"""Finer images are reduced by a whole number to about a micron a pixel, so that scanners can be compared."""
MOST_PIXELS = 4_000_000
LEAST_EPITHELIUM_SHARE = 0.75
PALE_DENSITY = 0.5
"""Cytoplasm is pale below this share of the segment's median density."""
LEAST_DENSITY = 0.05
TEXTURE_STEP_UM = 2.0
GREY_LEVELS, LEVEL_OF_THE_MEDIAN = 16, 4.5
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Specimen:
    """An image with its known epithelium. The raster has the labels, and is 0 elsewhere."""

    image: ImageSource
    stains: Stains
    epithelium: Raster
    mask_downsample: int
    microns_per_pixel: float


def examined(specimen: Specimen, segment: Segment) -> Segment:
    """The segment with its label and measures. One that is riddled with papillae or lumina was cut along the base."""
    bounds = Box.covering(*segment.outline.min(axis=0), *segment.outline.max(axis=0))
    bounds = bounds.grow(math.ceil(WIDEST_CLUMP_UM / specimen.microns_per_pixel)).intersect(specimen.image.size.box)
    wanted = max(int(COARSEST_UM / specimen.microns_per_pixel), math.sqrt(bounds.size.area / MOST_PIXELS))
    step = math.ceil(wanted / specimen.mask_downsample)
    downsample = step * specimen.mask_downsample
    box, microns = bounds.scaled(1 / downsample), downsample * specimen.microns_per_pixel

    bands = _bands(segment, box, downsample)
    enclosed = np.count_nonzero(bands)
    flags = specimen.epithelium.read(box, step)
    epithelium = is_epithelium(flags)
    bands *= epithelium
    within = bands > 0
    segment = replace(segment, label=LABEL_BY_CODE[np.bincount(label_codes(flags[within]), minlength=1).argmax()])
    if segment.status != PieceStatus.MEASURED:
        return segment
    if np.count_nonzero(within) <= LEAST_EPITHELIUM_SHARE * enclosed:
        return replace(segment, status=PieceStatus.TANGENTIAL, chords_px=())
    haematoxylin, eosin, density = specimen.stains.separate(specimen.image.read(box, downsample))
    nuclei = find_nuclei(haematoxylin, within, microns)
    # Those just beyond the segment count as neighbours, and fall in band 0.
    centres = nuclei.centres[epithelium[tuple(nuclei.centres.round().astype(np.intp).T[::-1])] > 0]
    columns, rows = centres.round().astype(np.intp).T
    nucleus_bands = bands[rows, columns]
    spacings = KDTree(centres).query(centres, [2])[0][:, 0] * downsample
    spacings[np.isinf(spacings)] = np.nan
    # Against the segment's own median, paleness and texture do not depend on how heavily it was stained.
    relative_density = density / max(float(np.median(density[within])), LEAST_DENSITY)
    inner_bands = bands[within]

    def by_band(weights: Map | Flags | None = None) -> NDArray[np.float64]:
        return np.bincount(inner_bands, None if weights is None else weights[within], BANDS + 1)[1:].astype(np.float64)

    areas, counts = by_band() * downsample**2, np.bincount(nucleus_bands, minlength=BANDS + 1)[1:]
    nuclear_areas, pale_areas = (
        by_band(nuclei.pixels) * downsample**2,
        by_band(relative_density < PALE_DENSITY) * downsample**2,
    )
    sums = [areas, counts, nuclear_areas, pale_areas, by_band(haematoxylin), by_band(eosin)]
    sums.append(np.bincount(nucleus_bands, spacings, BANDS + 1)[1:])
    area, count, nuclear, paled, blue, pink, spacing = np.reshape(sums, (len(sums), len(THIRDS), -1)).sum(axis=2)
    measures = [
        _ratio(count, area),
        _ratio(nuclear, count),
        _ratio(spacing, count),
        _ratio(nuclear, area),
        _ratio(blue, blue + pink),
        _ratio(paled, area),
        *_textures(relative_density, bands, microns),
    ]
    thirds = tuple(Third(*values) for values in np.transpose(measures).tolist())
    return replace(segment, thirds=thirds, nuclei_per_px2=tuple(_ratio(counts, areas).tolist()))


def _bands(segment: Segment, box: Box, downsample: int) -> Bytes2D:
    """Each pixel's band, counted from 1 at the base; 0 outside the segment."""
    bands = np.zeros(box.shape, np.uint8)
    # From the middle outwards, as a later polygon takes the pixels on its border and neither side may gain by it.
    for number, band in sorted(enumerate(segment.bands(), 1), key=lambda each: abs(each[0] - (BANDS + 1) / 2)):
        corners = (band / downsample - box[:2] - 0.5) * 2**SUBPIXEL_BITS
        cv2.fillPoly(bands, [corners.round().astype(np.int32)], number, shift=SUBPIXEL_BITS)
    return bands


def _textures(relative_density: Map, bands: Bytes2D, microns_per_pixel: float) -> NDArray[np.float64]:
    """Contrast, homogeneity and entropy in each third, over four directions so that rotation does not matter."""
    greys = (relative_density * LEVEL_OF_THE_MEDIAN).clip(0, GREY_LEVELS - 1).astype(np.uint8)
    # One pass does all three: each third has a range of levels to itself, and the outside has the last.
    offsets = np.append(len(THIRDS), np.arange(BANDS) * len(THIRDS) // BANDS).astype(np.uint8) * np.uint8(GREY_LEVELS)
    distance = max(1.0, TEXTURE_STEP_UM / microns_per_pixel)
    levels = GREY_LEVELS * (len(THIRDS) + 1)
    pairs = graycomatrix(greys + offsets[bands], [distance], np.arange(4) * np.pi / 4, levels, symmetric=True)
    pairs = pairs.sum(axis=(2, 3)).reshape(len(THIRDS) + 1, GREY_LEVELS, len(THIRDS) + 1, GREY_LEVELS)
    thirds = np.stack([pairs[third, :, third] for third in range(len(THIRDS))], axis=2)[..., None]
    return np.array([graycoprops(thirds, name)[:, 0] for name in ("contrast", "homogeneity", "entropy")])


def _ratio(top: NDArray[np.number], bottom: NDArray[np.number]) -> NDArray[np.float64]:
    return np.asarray(np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0))
