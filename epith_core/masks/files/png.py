"""Writes PNGs. A mask of any size goes out a band of rows at a time."""

import struct
import zlib
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.files.label_values import CLASSES, label_values
from epith_core.masks.mask import EPITHELIUM
from epith_core.masks.raster import CHUNK_SIDE, Bytes2D, Raster

_GREY, _INDEXED = 0, 3


def png_bytes(mask: Raster, flags: int = EPITHELIUM) -> Iterator[bytes]:
    """The file, piece by piece: 8-bit grey, 255 where a pixel has any of `flags` and 0 elsewhere."""
    return _streamed(mask, lambda pixels: (pixels & flags != 0).view(np.uint8) * np.uint8(255))


def label_png_bytes(mask: Raster) -> Iterator[bytes]:
    """The file, piece by piece: a value for each label, with its colour in the palette."""
    return _streamed(mask, label_values, bytes(level for colour in CLASSES.values() for level in colour))


def _streamed(mask: Raster, values_of: Callable[[Bytes2D], Bytes2D], palette: bytes = b"") -> Iterator[bytes]:
    width, height = mask.size
    header = struct.pack(">IIBBBBB", width, height, 8, _INDEXED if palette else _GREY, 0, 0, 0)
    yield b"\x89PNG\r\n\x1a\n" + _section(b"IHDR", header) + (palette and _section(b"PLTE", palette))
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    for top in range(0, height, CHUNK_SIDE):
        rows = values_of(mask.read(Box(-1, top, width, min(top + CHUNK_SIDE, height))))
        rows[:, 0] = 0  # Each row opens with its filter type.
        if packed := packer.compress(rows.data):
            yield _section(b"IDAT", packed)
    yield _section(b"IDAT", packer.flush()) + _section(b"IEND", b"")


def _section(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def picture_png(pixels: NDArray[np.uint8]) -> bytes:
    """A grey or RGB picture that is small enough to hold."""
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
