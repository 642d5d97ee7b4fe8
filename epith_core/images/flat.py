"""Pictures that decode only from top to bottom: PNG, JPEG, WebP, BMP, and TIFF in very large strips."""

import math
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from epith_core.geometry import Size
from epith_core.images.levels import Level, SequentialLevel, upright
from epith_core.images.pyramid import Pyramid
from epith_core.images.refusals import CUT_SHORT, Unusable, check_size
from epith_core.images.resolution import MICRONS_PER_INCH, unless_for_print
from epith_core.images.rgb import SURVEYED_PIXELS, WHITE, Encoding, Pixels, bright_level
from epith_core.orientation import Orientation
from epith_core.scale import is_slide

BAND_PIXELS = 1_000_000
JPEG_SHRINKS = (2, 4, 8)
SMALLEST_SHRUNK_SIDE = 64
SAMPLE_TYPES = {"uchar": "u1", "char": "i1", "ushort": "u2", "short": "i2", "uint": "u4", "int": "i4", "float": "f4"}


def open_flat(path: Path, name: str, loader: str) -> Pyramid:
    """`loader` is libvips's name for the format's decoder."""
    header = _load(path, loader)
    size = Size(header.width, header.height)
    check_size(size)
    levels = [vips_level(path, loader, size)]
    if loader == "jpegload":
        for shrink in (shrink for shrink in JPEG_SHRINKS if min(size) // shrink >= SMALLEST_SHRUNK_SIDE):
            shrunk = Size(size.width // shrink, size.height // shrink)
            levels.append(SequentialLevel(shrunk, shrink, partial(_vips_bands, path, loader, shrink=shrink)))
    orientation = Orientation(header.get("orientation") if header.get_typeof("orientation") else 1)
    microns = unless_for_print(1000 / header.xres) if header.xres else None
    return Pyramid(name, upright(levels, orientation), microns, scale_is_bare=True)


def open_png(path: Path, name: str) -> Pyramid:
    # libpng calls a very large header invalid, which would hide the cause.
    with path.open("rb") as file:
        check_size(Size(*struct.unpack(">16xII", file.read(24))))
    image = open_flat(path, name, "pngload")
    if image.microns_per_pixel:
        from PIL.PngImagePlugin import PngImageFile

        # libvips takes a resolution that has no unit, and gives only the pixels' shape, for one in metres.
        with PngImageFile(path) as header:
            if "dpi" not in header.info:
                image.microns_per_pixel = None
    return image


def vips_level(path: Path, loader: str, size: Size, **options: int) -> Level:
    return SequentialLevel(size, 1, partial(_vips_bands, path, loader, **options))


def open_bmp(path: Path, name: str) -> Pyramid:
    from PIL.BmpImagePlugin import BmpImageFile

    def bands() -> Iterator[Pixels]:
        with BmpImageFile(path) as picture:
            for top, rows in _band_rows(size):
                yield Encoding().to_rgb(np.asarray(picture.crop((0, top, size.width, top + rows)).convert("RGBA")))

    with BmpImageFile(path) as header:
        size, dots_per_inch = Size(*header.size), header.info.get("dpi", (0, 0))[0]
    check_size(size)
    # Pillow sets the whole picture's memory aside before it finds that the pixels are missing.
    if is_slide(size) and path.stat().st_size * 8 < size.area:
        raise Unusable(CUT_SHORT)
    microns = unless_for_print(MICRONS_PER_INCH / dots_per_inch) if dots_per_inch else None
    return Pyramid(name, [SequentialLevel(size, 1, bands)], microns, scale_is_bare=True)


def _load(path: Path, loader: str, **options: int) -> Any:
    import pyvips

    # Its cache goes by file name and keeps files open, which serves stale pixels and stops Windows deleting them.
    pyvips.cache_set_max(0)
    # Some cameras' and phones' JPEGs draw harmless warnings, such as of stray bytes.
    fail_on = "error" if loader == "jpegload" else "warning"
    return getattr(pyvips.Image, loader)(str(path), access="sequential", fail_on=fail_on, **options)


def _vips_bands(path: Path, loader: str, **options: int) -> Iterator[Pixels]:
    import pyvips

    image = _load(path, loader, **options)
    if image.interpretation == "cmyk" and image.get_typeof("icc-profile-data"):
        image = image.icc_transform("srgb", embedded=True)
    brightest: float = WHITE
    if image.format != "uchar":
        step = min(image.width, image.height, math.isqrt(image.width * image.height // SURVEYED_PIXELS) + 1)
        colours = _load(path, loader, **options)[: 3 if image.bands >= 3 else 1]
        brightest = bright_level(colours.subsample(step, step).numpy())
    encoding = Encoding(brightest, inks=image.interpretation == "cmyk")
    region = pyvips.Region.new(image)
    for top, rows in _band_rows(Size(image.width, image.height)):
        samples = np.frombuffer(region.fetch(0, top, image.width, rows), SAMPLE_TYPES[image.format])
        yield encoding.to_rgb(samples.reshape(rows, image.width, image.bands))


def _band_rows(size: Size) -> Iterator[tuple[int, int]]:
    rows = max(1, BAND_PIXELS // size.width)
    for top in range(0, size.height, rows):
        yield top, min(rows, size.height - top)
