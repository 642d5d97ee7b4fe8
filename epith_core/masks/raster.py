"""A sparse grid of bytes, of any size, kept as compressed chunks. Masks, patches and probabilities are all rasters."""

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import zstandard
from numpy.typing import NDArray

from epith_core.geometry import Box, Size

CHUNK_SIDE = 512

ChunkKey = tuple[int, int]
"""Column, then row."""
Bytes2D = NDArray[np.uint8]


@dataclass
class Raster:
    """A chunk that is absent holds `fill`. Chunks on the right and bottom edges are cut to the raster's size."""

    size: Size
    fill: int = 0
    chunks: MutableMapping[ChunkKey, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def from_array(cls, pixels: NDArray[np.uint8] | NDArray[np.bool_], fill: int = 0) -> Self:
        raster = cls(Size(pixels.shape[1], pixels.shape[0]), fill)
        raster.write(raster.size.box, pixels.astype(np.uint8, copy=False))
        return raster

    def copy(self) -> Raster:
        return Raster(self.size, self.fill, dict(self.chunks))

    def keys_in(self, box: Box) -> Iterator[ChunkKey]:
        """Every chunk that `box` touches, stored or not, row by row."""
        inside = box.intersect(self.size.box)
        if inside.is_empty:
            return
        cells = inside.scaled(1 / CHUNK_SIDE)
        for row in range(cells.top, cells.bottom):
            for column in range(cells.left, cells.right):
                yield column, row

    def chunk_box(self, key: ChunkKey) -> Box:
        left, top = key[0] * CHUNK_SIDE, key[1] * CHUNK_SIDE
        return Box(left, top, left + CHUNK_SIDE, top + CHUNK_SIDE).intersect(self.size.box)

    def chunk(self, key: ChunkKey) -> Bytes2D:
        """A chunk's pixels, read-only."""
        shape = self.chunk_box(key).shape
        packed = self.chunks.get(key)
        if packed is None:
            return np.broadcast_to(np.uint8(self.fill), shape)
        return np.frombuffer(zstandard.decompress(packed), np.uint8).reshape(shape)

    def set_chunk(self, key: ChunkKey, pixels: Bytes2D) -> None:
        if (pixels == self.fill).all():
            self.chunks.pop(key, None)
        else:
            self.chunks[key] = zstandard.compress(np.ascontiguousarray(pixels, np.uint8).data, 1)

    def read(self, box: Box | None = None, step: int = 1) -> Bytes2D:
        """The pixels of `box` (by default, all), with `fill` outside the raster.

        With a `step`, `box` is in the grid `size.reduced(step)`, and each cell takes the pixel at its centre.
        """
        box = box or self.size.reduced(step).box
        pixels = np.full(box.shape, self.fill, np.uint8)
        inside = box.intersect(self.size.reduced(step).box)
        target = pixels[inside.slices_in(box)]
        columns = _samples_by_chunk(inside.left, inside.right, step, self.size.width)
        for row, target_rows, rows in _samples_by_chunk(inside.top, inside.bottom, step, self.size.height):
            for column, target_columns, picked in columns:
                if (column, row) in self.chunks:
                    target[target_rows, target_columns] = self.chunk((column, row))[rows][:, picked]
        return pixels

    def write(self, box: Box, pixels: Bytes2D) -> None:
        """Replace the pixels of `box`. What falls outside the raster is dropped."""
        for key in self.keys_in(box):
            chunk_box = self.chunk_box(key)
            shared = chunk_box.intersect(box)
            chunk = part = pixels[shared.slices_in(box)]
            if shared != chunk_box:
                chunk = self.chunk(key).copy()
                chunk[shared.slices_in(chunk_box)] = part
            self.set_chunk(key, chunk)


def _samples_by_chunk(
    start: int, stop: int, step: int, length: int
) -> list[tuple[int, slice, slice | NDArray[np.intp]]]:
    """Along one axis: each chunk's index, the cells that sample it, and the pixels in it that they take."""
    runs: list[tuple[int, slice, slice | NDArray[np.intp]]] = []
    if step == 1:
        for index in range(start // CHUNK_SIDE, -(-stop // CHUNK_SIDE)) if stop > start else ():
            origin = index * CHUNK_SIDE
            first, last = max(start, origin), min(stop, origin + CHUNK_SIDE)
            runs.append((index, slice(first - start, last - start), slice(first - origin, last - origin)))
        return runs
    pixels = np.minimum(np.arange(start, stop) * step + step // 2, length - 1)
    indices, firsts, counts = np.unique(pixels // CHUNK_SIDE, return_index=True, return_counts=True)
    for index, first, count in zip(indices.tolist(), firsts.tolist(), counts.tolist(), strict=True):
        runs.append((index, slice(first, first + count), pixels[first : first + count] - index * CHUNK_SIDE))
    return runs
