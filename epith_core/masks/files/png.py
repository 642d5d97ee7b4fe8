"""Writes PNGs. A mask of any size goes out in black and white, a band of rows at a time."""

import struct
import zlib
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.mask import EPITHELIUM
from epith_core.masks.raster import CHUNK_SIDE, Raster


def png_bytes(mask: Raster, flags: int = EPITHELIUM) -> Iterator[bytes]:
    """The file, piece by piece: 8-bit grey, 255 where a pixel has any of `flags` and 0 elsewhere."""
    width, height = mask.size
    yield b"\x89PNG\r\n\x1a\n" + _section(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    for top in range(0, height, CHUNK_SIDE):
        rows = mask.read(Box(-1, top, width, min(top + CHUNK_SIDE, height)))
        rows[:, 0] = 0  # Each row opens with its filter type.
        rows &= flags
        np.multiply((rows != 0).view(np.uint8), 255, out=rows)
        if packed := packer.compress(rows.data):
            yield _section(b"IDAT", packed)
    yield _section(b"IDAT", packer.flush()) + _section(b"IEND", b"")


def _section(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def picture_png(pixels: NDArray[np.uint8]) -> bytes:
    """A grey or RGB picture that is small enough to hold."""
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
