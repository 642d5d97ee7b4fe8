"""Decodes a mask picture into one number a pixel, a band of rows at a time."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from numpy.typing import NDArray
from PIL import Image, ImageOps

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.limits import MAX_PIXELS
from epith_core.masks.raster import CHUNK_SIDE

Codes = NDArray[Any]
_KEPT_PIXELS = 32_000_000
_LOADERS = ("png", "jpeg", "tiff", "webp")


class ClassPixels:
    """A mask picture as one code a pixel: a grey value, a palette index, or four bytes of RGBA."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._whole: Codes | None = None
        self.palette: NDArray[np.uint8] | None = None
        self.is_lossy = self.is_colour = False
        try:
            self.size = self._open()
        except (pyvips.Error, OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise self._unreadable() from error

    def bands(self) -> Iterator[Codes]:
        if self._whole is not None:
            yield self._whole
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
            if file.read(2) == b"BM":
                return self._decode_with_pillow()
        image = self._load()
        loader = image.get("vips-loader")
        if not loader.startswith(_LOADERS):
            raise self._unreadable()
        size = Size(image.width, image.height)
        if size.area > MAX_PIXELS:
            raise InputError(f"{self._path.name} claims {size.area:,} pixels, over the limit of {MAX_PIXELS:,}.")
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
            return load("random").autorot()
        return image

    def _decode_with_pillow(self) -> Size:
        with Image.open(self._path, formats=["BMP", "PNG"]) as stored:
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
            "or outlines in GeoJSON or XML."
        )
