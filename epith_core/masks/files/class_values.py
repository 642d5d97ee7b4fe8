"""Tells a mask picture's classes from its soft edges and compression noise."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epith_core.masks.files.class_pixels import Codes
from epith_core.masks.files.classes import BLACK, WHITE

Levels = NDArray[np.float64]
_MOST_VALUES = 70_000
_SAMPLE = 2048
_FEW_VALUES = 16
_BRIGHT = 64
"""Pictures whose values all lie below this hold class numbers, which are never blended."""
_NOISE = 0.1
"""The most that compression moves a value, as a share of the brightest one."""


class Histogram(NamedTuple):
    codes: Codes
    counts: NDArray[np.float64]
    is_solid: NDArray[np.bool_]
    """Whether each value fills a block of 3 × 3 pixels somewhere, which the shades along an edge do not."""


def histogram(bands: Iterable[Codes]) -> Histogram | None:
    """Count the picture's values; None if there are more of them than any mask has."""
    parts = []
    for band in bands:
        pixels = band.ravel()
        starts = np.append(0, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1)
        if len(np.unique(pixels[:: len(pixels) // _SAMPLE + 1])) > _SAMPLE / 2 and len(starts) > len(pixels) / 2:
            return None
        codes, places = np.unique(pixels[starts], return_inverse=True)
        if len(codes) > _MOST_VALUES:
            return None
        counts = np.bincount(places, np.diff(starts, append=len(pixels)))
        parts.append((codes, counts, np.isin(codes, _solid_codes(band) if len(codes) > 2 else codes)))
    all_codes, all_counts, solid = map(np.concatenate, zip(*parts, strict=True))
    codes, places = np.unique(all_codes, return_inverse=True)
    return Histogram(codes, np.bincount(places, all_counts).astype(np.float64), np.bincount(places, solid) > 0)


def name_values(levels: Levels, found: Histogram, is_lossy: bool) -> list[str] | None:
    """The class of each value, given as a row of `levels`; None if the picture is a photograph."""
    top = levels.max()
    is_fraction = top <= 1 and bool((levels % 1).any())
    if top < _BRIGHT and not is_fraction:
        return [_name(level) for level in levels]
    if is_fraction or top > 65535 * (1 - _NOISE):
        levels, top = np.round(levels * 255 / top), np.float64(255)
    is_noisy = is_lossy or (len(levels) > _FEW_VALUES and found.is_solid.mean() < 0.75)
    if is_noisy:
        anchors = _noisy_anchors(levels, found, top * _NOISE)
    else:
        brightness = levels.max(axis=1)
        is_grey = brightness == levels.min(axis=1)
        is_edge = ~found.is_solid & (is_grey | (len(levels) > 4)) & (brightness >= _FEW_VALUES) & (brightness < top)
        if not is_edge.any() or len(levels) > 256:
            return [_name(level, top * _NOISE / 2) for level in levels]
        anchors = levels[~is_edge]
    anchors = anchors[np.argsort(-anchors.sum(axis=1))]  # A shade half way goes to the brighter.
    if is_noisy and _is_photograph(levels, found, anchors, top * _NOISE):
        return None
    names = [_name(anchor, top * _NOISE, snap_black=bool(is_noisy)) for anchor in anchors]
    return [names[nearest] for nearest in np.square(levels[:, None] - anchors).sum(axis=2).argmin(axis=1)]


def _is_photograph(levels: Levels, found: Histogram, anchors: Levels, noise: float) -> bool:
    """Whether it is no mask. In a mask, nearly every pixel has a class's value or a blend of two."""
    shares = found.counts / found.counts.sum()
    is_near = np.abs(levels[:, None] - anchors).max(axis=2).min(axis=1) <= noise
    is_stray = ((levels < anchors.min(axis=0) - noise) | (levels > anchors.max(axis=0) + noise)).any(axis=1)
    is_stray |= np.ptp(levels, axis=1) > np.ptp(anchors, axis=1).max() + noise
    return bool(shares[is_near].sum() < (0.5 if len(anchors) <= 2 else 0.8) or shares[is_stray].sum() > 0.03)


def _solid_codes(band: Codes) -> Codes:
    across = (band[:, :-2] == band[:, 1:-1]) & (band[:, 2:] == band[:, 1:-1])
    middle = band[1:-1, 1:-1]
    solid = across[:-2] & across[1:-1] & across[2:] & (band[:-2, 1:-1] == middle) & (band[2:, 1:-1] == middle)
    solid[:, 1:] &= ~solid[:, :-1]  # One pixel of each run is enough.
    return np.unique(middle[solid])


def _noisy_anchors(levels: Levels, found: Histogram, noise: float) -> Levels:
    """The commonest solid value of each cluster. Black and the brightest value count, however thin they are."""
    by_count = np.argsort(-found.counts)
    common = found.is_solid & (found.counts >= found.counts.sum() / 2000)
    anchors: list[NDArray[np.float64]] = []
    for level in levels[by_count[common[by_count]]]:
        if len(anchors) < 64 and all(np.abs(level - anchor).max() > noise for anchor in anchors):
            anchors.append(level)
    darkest, brightest = levels[levels.sum(axis=1).argmin()], levels[levels.sum(axis=1).argmax()]
    if not anchors or (darkest.max() <= noise and all(anchor.max() > noise for anchor in anchors)):
        anchors.append(darkest)
    if all(anchor.max() <= noise for anchor in anchors):
        anchors.append(brightest)
    return np.array(anchors)


def _name(level: NDArray[np.float64], noise: float = 0, snap_black: bool = False) -> str:
    if snap_black and level.max() <= noise:
        return BLACK
    if 255 - noise <= level.min() and level.max() <= 255:
        return WHITE
    return f"{level[0]:.10g}" if level.min() == level.max() else "#" + level.astype(np.uint8).tobytes().hex()
