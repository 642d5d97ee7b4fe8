"""One resolution of an image, and the ways in which its pixels are held."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import IO

import cv2
import numpy as np

from epith_core.errors import StorageError
from epith_core.geometry import Box, Size
from epith_core.images.rgb import Pixels
from epith_core.orientation import Orientation

BLOCK = Size(512, 512)
CACHED_PIXELS = 8_000_000
IN_MEMORY_PIXELS = 40_000_000

Bands = Callable[[], Iterator[Pixels]]
"""Decodes an image from the top, in bands of whole rows."""


class Level:
    """`downsample` is how many full-resolution pixels one of this level's spans."""

    orientation = Orientation()

    def __init__(self, size: Size, downsample: float) -> None:
        self.size = size
        self.downsample = downsample

    def inside(self, box: Box) -> Pixels:
        """The pixels of a box that lies wholly in the level. They may be shared, so do not change them."""
        raise NotImplementedError

    def read(self, box: Box) -> Pixels:
        """Like `inside`, with the edge repeated outwards: reduced levels often lack their last part-pixel."""
        left, top = min(max(box.left, 0), self.size.width - 1), min(max(box.top, 0), self.size.height - 1)
        held = Box(left, top, max(box.right, left + 1), max(box.bottom, top + 1)).intersect(self.size.box)
        pixels = self.inside(held)
        if held == box:
            return pixels
        outer = held.union(box)
        return extended(pixels, held, outer, cv2.BORDER_REPLICATE)[box.slices_in(outer)]

    def halved(self) -> Level:
        def average(block: Box) -> Pixels:
            return np.asarray(
                cv2.resize(self.read(block.scaled(2)), block.size, interpolation=cv2.INTER_AREA), np.uint8
            )

        return BlockLevel(self.size.reduced(2), self.downsample * 2, average)

    def close(self) -> None:
        """Let go of what has been decoded."""


class ArrayLevel(Level):
    def __init__(self, pixels: Pixels) -> None:
        super().__init__(Size(pixels.shape[1], pixels.shape[0]), 1)
        self._pixels = pixels

    def inside(self, box: Box) -> Pixels:
        return self._pixels[box.slices_in(self.size.box)]


class BlockLevel(Level):
    """Decodes a block at a time and remembers the latest. Blocks on the right and bottom are cut to fit."""

    def __init__(self, size: Size, downsample: float, decode: Callable[[Box], Pixels], block: Size = BLOCK) -> None:
        super().__init__(size, downsample)
        self._block = block
        self._decode = lru_cache(max(2, CACHED_PIXELS // block.area))(decode)

    def inside(self, box: Box) -> Pixels:
        pixels = np.empty((*box.shape, 3), np.uint8)
        width, height = self._block
        for top in range(box.top // height * height, box.bottom, height):
            for left in range(box.left // width * width, box.right, width):
                block = Box(left, top, left + width, top + height).intersect(self.size.box)
                shared = block.intersect(box)
                pixels[shared.slices_in(box)] = self._decode(block)[shared.slices_in(block)]
        return pixels

    def close(self) -> None:
        self._decode.cache_clear()


class SequentialLevel(Level):
    """For files that decode only from top to bottom: the first read does so, into memory or a nameless file."""

    def __init__(self, size: Size, downsample: float, bands: Bands) -> None:
        super().__init__(size, downsample)
        self._bands = bands
        self._lock = threading.Lock()
        self._held: Pixels | IO[bytes] | None = None

    def inside(self, box: Box) -> Pixels:
        with self._lock:
            if self._held is None:
                self._held = self._in_memory() if self.size.area <= IN_MEMORY_PIXELS else self._on_disk()
            if isinstance(self._held, np.ndarray):
                return self._held[box.slices_in(self.size.box)]
            rows = []
            for row in range(box.top, box.bottom):
                self._held.seek((row * self.size.width + box.left) * 3)
                rows.append(self._held.read(box.width * 3))
            return np.frombuffer(b"".join(rows), np.uint8).reshape(*box.shape, 3)

    def _in_memory(self) -> Pixels:
        pixels, top = np.empty((*self.size.box.shape, 3), np.uint8), 0
        for band in self._bands():
            pixels[top : top + len(band)] = band
            top += len(band)
        return pixels

    def _on_disk(self) -> IO[bytes]:
        spool = tempfile.TemporaryFile()  # noqa: SIM115 (it stays open until `close`)
        for band in self._bands():
            try:
                spool.write(np.ascontiguousarray(band).data)
            except OSError as error:
                raise StorageError(f"There is no room in {tempfile.gettempdir()} to unpack a large image.") from error
        return spool

    def close(self) -> None:
        with self._lock:
            if self._held is not None and not isinstance(self._held, np.ndarray):
                self._held.close()
            self._held = None


class UprightLevel(Level):
    """A level as its orientation says to show it."""

    def __init__(self, stored: Level, orientation: Orientation) -> None:
        self._stored, self.orientation = stored, orientation
        super().__init__(orientation.other_size(stored.size), stored.downsample)

    def inside(self, box: Box) -> Pixels:
        corners = self.orientation.stored_points(np.reshape(box, (2, 2)), self.size)
        return self.orientation.upright_pixels(self._stored.inside(Box(*np.sort(corners, axis=0).ravel().tolist())))

    def close(self) -> None:
        self._stored.close()


def upright(levels: list[Level], orientation: Orientation) -> list[Level]:
    """A turned image keeps only its full resolution: a flip would shift the others by their missing part-pixel."""
    return [UprightLevel(levels[0], orientation)] if orientation.is_turned else levels


def level_downsample(full: Size, reduced: Size) -> float:
    """A level's downsample. One that is whole but for rounding, such as 2.00007, is made whole."""
    ratio = max(full) / max(reduced)
    for whole in (2 ** round(np.log2(ratio)), round(ratio)):
        if all(abs(side / whole - small) <= 1 for side, small in zip(full, reduced, strict=True)):
            return float(whole)
    return ratio


def extended(pixels: Pixels, inner: Box, outer: Box, border: int) -> Pixels:
    """The pixels of `inner`, filled out to `outer` in one of OpenCV's ways."""
    sides = inner.top - outer.top, outer.bottom - inner.bottom, inner.left - outer.left, outer.right - inner.right
    return np.asarray(cv2.copyMakeBorder(pixels, *sides, border), np.uint8)
