"""Tells a TIFF's scenes from its labels, thumbnails, focal planes and reduced copies."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

import tifffile
from defusedxml import ElementTree

from epith_core.geometry import Size
from epith_core.images.scenes import Scene

NOT_TISSUE = ("label", "macro", "overview", "thumbnail")
_SMALLEST_REDUCTION = 1.9


class TiffScene(NamedTuple):
    scene: Scene
    series: tifffile.TiffPageSeries
    page: int
    """Its place in the series, where each page is a picture of its own."""
    ome: Element | None
    """Its `Pixels` element."""


def tiff_scenes(file: tifffile.TiffFile) -> list[TiffScene]:
    # Before tifffile parses it too: this parser refuses a document type, by which a small text takes gigabytes.
    root = ElementTree.fromstring(file.ome_metadata, forbid_dtd=True) if file.is_ome else Element("")
    described = dict(enumerate(root.findall("{*}Image/{*}Pixels")))
    every = [(series, described.get(index)) for index, series in enumerate(file.series)]
    main = max(every, key=lambda pair: tissue_pixels(pair[0]))
    found: list[TiffScene] = []
    for series, ome in every:
        is_extra = file.is_svs or series.keyframe.is_reduced or not tissue_pixels(series)
        if series is main[0] or not (is_extra or any(_is_reduction(series, ome, *other) for other in every)):
            is_album = not file.is_svs and series.axes[0] in "IQ" and len(series.axes) == 4
            for page in range(len(series.pages) if is_album else 1):
                found.append(TiffScene(Scene(len(found) + 1, _size(series)), series, page, ome))
    return found


def tissue_pixels(series: tifffile.TiffPageSeries) -> int:
    return 0 if any(word in series.name.lower() for word in NOT_TISSUE) else _size(series).area


def _size(series: tifffile.TiffPageSeries) -> Size:
    return Size(series.keyframe.imagewidth, series.keyframe.imagelength)


def _is_reduction(
    series: tifffile.TiffPageSeries, ome: Element | None, full: tifffile.TiffPageSeries, full_ome: Element | None
) -> bool:
    """It has the other's shape at half the size or less, and does not state the same scale."""
    ratio = _size(full).width / _size(series).width
    scale, full_scale = (None if each is None else each.get("PhysicalSizeX") for each in (ome, full_ome))
    has_same_shape = abs(_size(full).height / ratio - _size(series).height) <= 2
    return ratio >= _SMALLEST_REDUCTION and has_same_shape and (scale is None or scale != full_scale)
