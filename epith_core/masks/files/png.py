"""Writes PNGs. A mask of any size goes out a band of rows at a time."""

import struct
import zlib
from collections.abc import Callable, Iterator

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.files.label_values import CLASSES, label_values
from epith_core.masks.mask import EPITHELIUM
from epith_core.masks.raster import CHUNK_SIDE, Bytes2D, Raster

_GREY, _RGB, _INDEXED = 0, 2, 3
_MINUS_ROW_ABOVE = 2


def png_bytes(mask: Raster, flags: int = EPITHELIUM) -> Iterator[bytes]:
    """The file, piece by piece: 8-bit grey, 255 where a pixel has any of `flags` and 0 elsewhere."""
    return _streamed(mask, lambda pixels: (pixels & flags != 0).view(np.uint8) * np.uint8(255))


def label_png_bytes(mask: Raster) -> Iterator[bytes]:
    """The file, piece by piece: a value for each label, with its colour in the palette."""
    return _streamed(mask, label_values, bytes(level for colour in CLASSES.values() for level in colour))


def _streamed(mask: Raster, values_of: Callable[[Bytes2D], Bytes2D], palette: bytes = b"") -> Iterator[bytes]:
    width, height = mask.size
    yield _header(width, height, _INDEXED if palette else _GREY) + (palette and _section(b"PLTE", palette))
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    for top in range(0, height, CHUNK_SIDE):
        rows = values_of(mask.read(Box(-1, top, width, min(top + CHUNK_SIDE, height))))
        rows[:, 0] = 0  # Each row opens with its filter type.
        if packed := packer.compress(rows.data):
            yield _section(b"IDAT", packed)
    yield _section(b"IDAT", packer.flush()) + _section(b"IEND", b"")


def _header(width: int, height: int, colour_type: int) -> bytes:
    return b"\x89PNG\r\n\x1a\n" + _section(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, colour_type, 0, 0, 0))


def _section(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def picture_png(pixels: NDArray[np.uint8]) -> bytes:
    """A grey or RGB picture that is small enough to hold. libdeflate packs it three times as fast as libpng does."""
    height, width = pixels.shape[:2]
    values = pixels.reshape(height, -1)
    rows = np.empty((height, 1 + values.shape[1]), np.uint8)
    rows[:, 0], rows[:, 1:] = _MINUS_ROW_ABOVE, values
    rows[1:, 1:] -= values[:-1]
    packed = _section(b"IDAT", bytes(imagecodecs.deflate_encode(rows.tobytes(), level=1)))
    return _header(width, height, _GREY if pixels.ndim == 2 else _RGB) + packed + _section(b"IEND", b"")
