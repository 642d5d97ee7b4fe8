"""Decodes a mask picture into one number a pixel, a band of rows at a time."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.limits import MAX_PIXELS
from epith_core.masks.raster import CHUNK_SIDE
from epith_core.orientation import Orientation

Codes = NDArray[Any]
_KEPT_PIXELS = 32_000_000
_LOADERS = ("png", "jpeg", "tiff", "webp")
_INVERTED_GREYS = np.repeat(np.arange(255, -1, -1), 3).reshape(-1, 3)


class ClassPixels:
    """A mask picture as one code a pixel: a grey value, a palette index, or four bytes of RGBA."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._whole: Codes | None = None
        self.palette: NDArray[np.uint8] | None = None
        self.is_lossy = self.is_colour = self.is_shown_inverted = self.was_turned = False
        try:
            self.size = self._open()
        except (pyvips.Error, OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise self._unreadable() from error
        if self.palette is not None and np.array_equal(self.palette, _INVERTED_GREYS):
            self.palette, self.is_shown_inverted = None, True

    def bands(self) -> Iterator[Codes]:
        if self._whole is not None:
            rows = max(CHUNK_SIDE, _KEPT_PIXELS // self.size.width)
            yield from (self._whole[top : top + rows] for top in range(0, self.size.height, rows))
            return
        try:
            image = self._load()
            region = pyvips.Region.new(image)  # One region keeps a sequential decoder from starting over.
            pixel = pyvips.Image.black(1, 1).cast(image.format).numpy().dtype
            for top in range(0, image.height, CHUNK_SIDE):
                rows = min(CHUNK_SIDE, image.height - top)
                values = np.frombuffer(region.fetch(0, top, image.width, rows), pixel)
                yield self._codes(values.reshape(rows, image.width, -1))
        except pyvips.Error as error:
            raise self._unreadable() from error

    def levels(self, codes: Codes) -> NDArray[np.float64]:
        """How each code looks: a row of red, green and blue on black, or else one of grey."""
        if not self.is_colour:
            return codes.astype(np.float64)[:, None]
        rgba = codes.view(np.uint8).reshape(-1, 4).astype(np.float64)
        if not rgba[:, :3].any() and rgba[:, 3].min() < 255:  # Drawn in black on a transparent layer.
            return rgba[:, 3:]
        return np.round(rgba[:, :3] * rgba[:, 3:] / 255)

    def _open(self) -> Size:
        with self._path.open("rb") as file:
            signature = file.read(2)
        if signature == b"BM":
            return self._decode_with_pillow()
        if signature in (b"II", b"MM") and (stored_size := self._decode_stored_values()):
            return stored_size
        image = self._load()
        loader = image.get("vips-loader")
        if not loader.startswith(_LOADERS):
            raise self._unreadable()
        size = Size(image.width, image.height)
        self._check_size(size)
        # Only Pillow keeps a palette's indices, which tell classes apart whatever their colours.
        if image.get_typeof("palette") and size.area <= (Image.MAX_IMAGE_PIXELS or math.inf):
            return self._decode_with_pillow()
        self.is_lossy, self.is_colour = loader.startswith("jpeg"), image.bands > 1
        if size.area <= _KEPT_PIXELS:
            self._whole = self._codes(image.numpy().reshape(size.height, size.width, -1))
        return size

    def _load(self) -> pyvips.Image:
        def load(access: str) -> pyvips.Image:
            source = pyvips.Source.new_from_file(str(self._path))
            return pyvips.Image.new_from_source(source, "", access=access, fail_on="truncated")

        image = load("sequential")
        if image.get_typeof("orientation") and image.get("orientation") != 1:
            self.was_turned = True
            return load("random").autorot()
        return image

    def _check_size(self, size: Size) -> None:
        if size.area > MAX_PIXELS:
            raise InputError(f"{self._path.name} claims {size.area:,} pixels, over the limit of {MAX_PIXELS:,}.")

    def _decode_stored_values(self) -> Size | None:
        """Decode a TIFF whose values libvips would change or refuse: indexed, inverted, or of 64 bits."""
        import tifffile

        logging.getLogger("tifffile").setLevel(logging.CRITICAL)
        try:
            with tifffile.TiffFile(self._path, _multifile=False) as file:
                page, kinds = file.pages.first, tifffile.PHOTOMETRIC
                if page.photometric not in (kinds.PALETTE, kinds.MINISWHITE) and page.bitspersample != 64:
                    return None
                size = Size(page.imagewidth, page.imagelength)
                self._check_size(size)
                values = page.asarray(out="memmap" if size.area > _KEPT_PIXELS else None, squeeze=False)[:, 0]
                values = np.moveaxis(values, 0, -1).reshape(*size.box.shape, -1)
                if page.photometric == kinds.PALETTE and page.colormap is not None:
                    self.palette = (page.colormap.T >> 8 * int(page.colormap.max() > 255)).astype(np.uint8)
                # NumPy's booleans are saved as "zero is white" too, but nobody means them to be looked at.
                self.is_shown_inverted = page.photometric == kinds.MINISWHITE and page.bitspersample > 1
                orientation = Orientation(int(page.tags.valueof("Orientation", 1)))
        except InputError, MemoryError:
            raise
        except Exception as error:  # Given damaged bytes, the decoders raise nearly every built-in kind.
            raise self._unreadable() from error
        self.is_colour, self.was_turned = values.shape[2] > 1, orientation.is_turned
        self._whole = orientation.upright_pixels(self._codes(values.view(np.uint8) if values.dtype == bool else values))
        return orientation.other_size(size)

    def _decode_with_pillow(self) -> Size:
        with Image.open(self._path, formats=["BMP", "PNG"]) as stored:
            self.was_turned = Orientation(stored.getexif().get(ExifTags.Base.Orientation, 1)).is_turned
            image = ImageOps.exif_transpose(stored)
        if image.mode == "P":
            colours = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
            self.palette = np.pad(colours, ((0, 256 - len(colours)), (0, 0)))
        elif image.mode != "L":
            image, self.is_colour = image.convert("RGBA"), True
        self._whole = self._codes(np.asarray(image).reshape(image.height, image.width, -1))
        return Size(*image.size)

    def _codes(self, values: Codes) -> Codes:
        channels = values.shape[2]
        if channels == 1:
            return np.nan_to_num(values[..., 0]) if values.dtype.kind == "f" else values[..., 0]
        if values.dtype != np.uint8:
            # Small values are class numbers and stay; bright ones shrink to eight bits.
            values = np.where(values > 255, values // 257, values).clip(0, 255).astype(np.uint8)
        rgba = np.full((*values.shape[:2], 4), 255, np.uint8)
        for target, source in enumerate((0, 0, 0, 1) if channels == 2 else range(min(channels, 4))):
            rgba[..., target] = values[..., source]
        return rgba.view(np.uint32)[..., 0]

    def _unreadable(self) -> InputError:
        return InputError(
            f"{self._path.name} is damaged, or is not a mask. Masks are PNG, TIFF, BMP, JPEG or WebP pictures, "
            "or outlines in GeoJSON, JSON, XML or ImageJ's ROI files."
        )
