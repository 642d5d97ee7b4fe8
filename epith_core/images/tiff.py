"""Plain, OME and most Aperio TIFFs. Decoding their tiles directly is several times as fast as OpenSlide."""

import logging
import math
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import tifffile
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.images.flat import vips_level
from epith_core.images.levels import IN_MEMORY_PIXELS, BlockLevel, Level, SequentialLevel, level_downsample, upright
from epith_core.images.pyramid import Pyramid
from epith_core.images.refusals import CUT_SHORT, Unusable, check_size
from epith_core.images.rgb import SURVEYED_PIXELS, WHITE, Encoding, Pixels, bright_level
from epith_core.images.scenes import Scene, largest
from epith_core.images.tiff_scale import calibrated_microns_per_pixel, stated_magnification, tagged_microns_per_pixel
from epith_core.images.tiff_scenes import tiff_scenes, tissue_pixels
from epith_core.orientation import Orientation

PHOTOMETRIC, COMPRESSION = tifffile.PHOTOMETRIC, tifffile.COMPRESSION
APERIO_JPEG_2000 = (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB)
JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
UNDECODED_COLOURS = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB, PHOTOMETRIC.CFA)
SAMPLED_BLOCKS = 64

# Its remarks on odd files would reach the terminal beside our own refusals.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def scenes_of_tiff(path: Path) -> list[Scene]:
    """None for a scanner's own format, whose scenes OpenSlide lays out as one image."""
    with tifffile.TiffFile(path, _multifile=False) as file:
        return [] if _needs_openslide(file, path) else [each.scene for each in tiff_scenes(file)]


def open_tiff(path: Path, name: str, scene: int | None) -> Pyramid | None:
    """Open a TIFF with tifffile, or return None if it is better left to OpenSlide."""
    file = tifffile.TiffFile(path, _multifile=False)
    try:
        if not file.is_ndpi:
            _check_directories(file)
        if _needs_openslide(file, path):
            if not file.is_ndpi:
                _check_extents(file, list(file.pages))
            file.close()
            return None
        return _pyramid(file, path, name, scene)
    except BaseException:
        file.close()
        raise


def _needs_openslide(file: tifffile.TiffFile, path: Path) -> bool:
    first = file.pages.first
    if file.is_ome or not (first.is_tiled or file.pages.is_multipage or file.is_ndpi):
        return False
    from epith_core.images.scanner import vendor_of

    return first.compression in APERIO_JPEG_2000 or vendor_of(path) not in (None, "generic-tiff", "aperio")


def _pyramid(file: tifffile.TiffFile, path: Path, name: str, scene: int | None) -> Pyramid:
    check_size(Size(file.pages.first.imagewidth, file.pages.first.imagelength))
    scenes = tiff_scenes(file)
    _, series, place, ome = scenes[(scene or largest([each.scene for each in scenes]).number) - 1]
    planes = [_Planes(file, _colour_pages(level, place, ome)) for level in _levels(file, series, len(scenes) == 1)]
    page, size = planes[0].page, planes[0].size
    check_size(size)
    levels: list[Level] = []
    for plane in planes:
        _check_extents(file, plane.pages)
        plane.coarsest = planes[-1]
        if plane.block.area > IN_MEMORY_PIXELS and plane is planes[0] and len(plane.pages) == 1:
            levels.append(vips_level(path, "tiffload", size, page=plane.pages[0].index))
        elif plane.page.is_tiled:
            levels.append(BlockLevel(plane.size, level_downsample(size, plane.size), plane.decode, plane.block))
        else:
            levels.append(SequentialLevel(plane.size, level_downsample(size, plane.size), plane.strips))
    file.filehandle.set_lock(True)
    calibrated = calibrated_microns_per_pixel(file, page, ome)
    return Pyramid(
        name,
        upright(levels, Orientation(int(page.tags.valueof("Orientation", 1)))),
        calibrated or tagged_microns_per_pixel(page),
        stated_magnification(page),
        release=file.close,
        scale_is_bare=not calibrated and len(levels) == 1,
    )


def _levels(
    file: tifffile.TiffFile, full: tifffile.TiffPageSeries, is_only_scene: bool
) -> list[tifffile.TiffPageSeries]:
    """The pyramid's levels, including those that tifffile takes for other images when the steps are uneven."""
    levels = list(full.levels)
    strays = [series for series in file.series if series is not full] if is_only_scene and not file.is_ome else []
    others = [level for series in strays for level in series.levels]
    for other in sorted(others, key=tissue_pixels, reverse=True):
        page, ratio = other.keyframe, full.keyframe.imagewidth / other.keyframe.imagewidth
        has_same_shape = abs(full.keyframe.imagelength / ratio - page.imagelength) <= 2
        if page.is_tiled and page.is_reduced and has_same_shape and tissue_pixels(other):
            levels.append(other)
    return sorted(levels, key=lambda level: -level.keyframe.imagewidth)


def _colour_pages(level: tifffile.TiffPageSeries, page: int, ome: Element | None) -> list[Any]:
    """The first focal plane's one page, or its red, green and blue pages."""
    if level.keyframe.samplesperpixel > 1 or "C" not in level.axes:
        return [level.pages[page]]
    axis = level.axes.index("C")
    if level.shape[axis] != 3:
        raise Unusable(f"has {level.shape[axis]} channels, as fluorescence does. Export a brightfield image as RGB.")
    step = math.prod(level.shape[axis + 1 : -2])
    names = [channel.get("Name", "")[:1].lower() for channel in ome.findall("{*}Channel")] if ome is not None else []
    order = [names.index(colour) for colour in "rgb"] if sorted(names) == list("bgr") else range(3)
    return [level.pages[channel * step] for channel in order]


def _check_directories(file: tifffile.TiffFile) -> None:
    """Refuse a file that is cut off before a level's directory, which tifffile would pass over."""
    if not file.pages:
        raise Unusable(CUT_SHORT)
    file.filehandle.seek(file.pages.next_page_offset or 0)
    (following,) = struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize))
    if max((following, *(file.pages.first.subifds or ()))) >= file.filehandle.size:
        raise Unusable(CUT_SHORT)


def _check_extents(file: tifffile.TiffFile, pages: list[Any]) -> None:
    for page in pages:
        if page is None:
            raise Unusable("keeps part of its image in other files. Export it as a single OME-TIFF.")
        ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.float64)
        if len(ends) < math.prod(page.keyframe.chunked) or ends.max() > file.filehandle.size:
            raise Unusable(CUT_SHORT)


class _Planes:
    """The pages of one level. A block is one tile or strip, from each page and each plane of samples."""

    def __init__(self, file: tifffile.TiffFile, pages: list[Any]) -> None:
        self._handle = file.filehandle
        self.pages = pages
        self.page: tifffile.TiffPage = pages[0].keyframe
        self.size = Size(self.page.imagewidth, self.page.imagelength)
        tile = Size(self.page.tilewidth, self.page.tilelength)
        self.block = tile if self.page.is_tiled else Size(self.size.width, self.page.rowsperstrip)
        self.coarsest = self
        self._columns, self._rows = (math.ceil(side / step) for side, step in zip(self.size, self.block, strict=True))
        is_raw_ycbcr = self.page.photometric == PHOTOMETRIC.YCBCR and self.page.compression not in JPEGS
        if is_raw_ycbcr or self.page.photometric in UNDECODED_COLOURS:
            raise Unusable("stores its colours in an unusual way. Export it as RGB.")

    def decode(self, block: Box) -> Pixels:
        samples = self._samples(block.top // self.block.height * self._columns + block.left // self.block.width)
        if samples is None:
            return np.full((*block.shape, 3), WHITE, np.uint8)
        return self.coarsest.encoding.to_rgb(samples[: block.height, : block.width])

    def strips(self) -> Iterator[Pixels]:
        for top in range(0, self.size.height, self.block.height):
            yield self.decode(Box(0, top, self.size.width, min(top + self.block.height, self.size.height)))

    @cached_property
    def encoding(self) -> Encoding:
        page = self.page
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return Encoding(palette=Encoding(max(WHITE, int(page.colormap.max()))).to_rgb(page.colormap.T[None])[0])
        inks = page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.MINISWHITE)
        encoding = Encoding(2**page.bitspersample - 1, inks, has_alpha=any(page.extrasamples))
        if page.bitspersample <= 8 or inks:
            return encoding
        count = self._columns * self._rows
        indices = range(0, count, max(1, count // SAMPLED_BLOCKS) | 1)
        step = math.isqrt(len(indices) * self.block.area // SURVEYED_PIXELS) + 1
        colours = 3 if page.samplesperpixel * len(self.pages) >= 3 else 1
        blocks = map(self._samples, indices)
        survey = [samples[::step, ::step, :colours].flatten() for samples in blocks if samples is not None]
        return replace(encoding, brightest=bright_level(np.concatenate(survey))) if survey else encoding

    def _samples(self, index: int) -> NDArray[Any] | None:
        """The samples of one block; None where the scanner left it out."""
        planes = []
        for page in self.pages:
            for segment in range(index, math.prod(self.page.chunked), self._columns * self._rows):
                if not page.databytecounts[segment]:
                    return None
                with self._handle.lock:
                    self._handle.seek(page.dataoffsets[segment])
                    packed = self._handle.read(page.databytecounts[segment])
                planes.append(self.page.decode(packed, segment, jpegtables=page.jpegtables)[0][0])  # type: ignore[index]
        return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)
