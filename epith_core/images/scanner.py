"""Scanners' own formats, through OpenSlide. Their label and macro images are never touched."""

import configparser
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import openslide

from epith_core.geometry import Box, Size
from epith_core.images.levels import BlockLevel, level_downsample
from epith_core.images.pyramid import Pyramid
from epith_core.images.refusals import check_size
from epith_core.images.rgb import Encoding, Pixels

DICOM_HEADER_BYTES = 65_536


def vendor_of(path: Path) -> str | None:
    return openslide.OpenSlide.detect_format(path)


def is_readable(path: Path) -> bool:
    try:
        openslide.OpenSlide(path).close()
    except openslide.OpenSlideError:
        return False
    return True


def open_scan(path: Path, name: str) -> Pyramid:
    scan = _Scan(path)
    sizes = [Size(*dimensions) for dimensions in scan.slide.level_dimensions]
    check_size(sizes[0])
    levels = [
        BlockLevel(size, level_downsample(sizes[0], size), partial(scan.decode, index))
        for index, size in enumerate(sizes)
    ]
    origin = int(scan.number("bounds-x") or 0), int(scan.number("bounds-y") or 0)
    return Pyramid(name, levels, scan.number("mpp-x"), scan.number("objective-power"), origin, scan.close)


def companions_of(path: Path) -> list[Path]:
    finders: dict[str | None, Callable[[Path], list[Path]]] = {
        "mirax": _mirax_folder,
        "dicom": _dicom_series,
        "hamamatsu": _hamamatsu_parts,
    }
    finder = finders.get(vendor_of(path))
    return sorted(other for other in finder(path) if other != path) if finder else []


def _mirax_folder(path: Path) -> list[Path]:
    return [part for part in path.with_suffix("").iterdir() if part.is_file()]


def _dicom_series(path: Path) -> list[Path]:
    with openslide.OpenSlide(path) as slide:
        series = re.compile(re.escape(slide.properties["dicom.SeriesInstanceUID"].encode()) + rb"(?![\d.])")
    members = []
    for other in filter(Path.is_file, path.parent.iterdir()):
        with other.open("rb") as file:
            header = file.read(DICOM_HEADER_BYTES)
        if header[128:132] == b"DICM" and series.search(header):
            members.append(other)
    return members


def _hamamatsu_parts(path: Path) -> list[Path]:
    """A VMS or VMU file is an index of the files beside it. An NDPI file stands alone."""
    if path.suffix.lower() not in (".vms", ".vmu"):
        return []
    index = configparser.ConfigParser(interpolation=None, strict=False)
    index.read(path, "utf-8-sig")
    named = {value for section in index.values() for value in section.values()}
    return [other for other in path.parent.iterdir() if other.name in named]


class _Scan:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.slide = openslide.OpenSlide(path)

    def number(self, field: str) -> float | None:
        stated = self.slide.properties.get(f"openslide.{field}")
        return float(stated) if stated else None

    def decode(self, level: int, block: Box) -> Pixels:
        with suppress(openslide.OpenSlideError):
            return _read(self.slide, level, block)
        # After one bad tile a handle refuses every tile, so only a fresh one can tell whether this one is bad.
        self.slide = fresh = openslide.OpenSlide(self._path)
        return _read(fresh, level, block)

    def close(self) -> None:
        with suppress(Exception):  # OpenSlide objects to being closed twice.
            self.slide.close()


def _read(slide: openslide.OpenSlide, level: int, block: Box) -> Pixels:
    downsample = slide.level_downsamples[level]
    corner = round(block.left * downsample), round(block.top * downsample)
    return Encoding().to_rgb(np.asarray(slide.read_region(corner, level, block.size)))
