"""Chunk-wise work on whole rasters: combining, searching and resampling them."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.raster import Bytes2D, ChunkKey, Raster

MOST_THREADS = 4


def for_each_chunk[Result](work: Callable[[ChunkKey], Result], keys: Collection[ChunkKey]) -> list[Result]:
    """On threads, if there are enough chunks to pay for starting them."""
    with ThreadPoolExecutor(MOST_THREADS) as threads:
        return list((threads.map if len(keys) > 2 * MOST_THREADS else map)(work, keys))


def combine(function: Callable[..., NDArray[np.uint8] | NDArray[np.bool_]], *rasters: Raster) -> Raster:
    """The raster of `function(pixels, ...)`, which must treat each pixel on its own."""
    fill = int(function(*(np.full((1, 1), raster.fill, np.uint8) for raster in rasters))[0, 0])
    combined = Raster(rasters[0].size, fill)
    by_content: dict[tuple[object, ...], bytes | None] = {}  # Most of a slide's chunks are alike.
    for key in sorted({key for raster in rasters for key in raster.chunks}):
        content = combined.chunk_box(key).shape, *(raster.chunks.get(key) for raster in rasters)
        if content not in by_content:
            combined.set_chunk(key, function(*(raster.chunk(key) for raster in rasters)).view(np.uint8))
            by_content[content] = combined.chunks.get(key)
        elif packed := by_content[content]:
            combined.chunks[key] = packed
    return combined


def keys_near(raster: Raster, margin: int) -> list[ChunkKey]:
    """The stored chunks, and those within `margin` pixels of one."""
    return sorted({near for key in raster.chunks for near in raster.keys_in(raster.chunk_box(key).grow(margin))})


def has_flags(mask: Raster, flags: int) -> bool:
    """Whether any pixel has any of them."""
    keys = mask.keys_in(mask.size.box) if mask.fill & flags else mask.chunks
    return any((mask.chunk(key) & flags).any() for key in keys)


def resampled(mask: Raster, box: Box, cell_px: float) -> Bytes2D:
    """The pixel at the centre of each cell of `box`, which is in a grid whose cells are `cell_px` mask pixels wide."""
    step = max(1, int(cell_px / 2))
    cells = mask.size.reduced(step)
    columns, rows = (
        np.minimum((np.arange(start, stop) + 0.5) * cell_px / step, count - 1).astype(int)
        for start, stop, count in ((box.left, box.right, cells.width), (box.top, box.bottom, cells.height))
    )
    window = mask.read(Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1), step)
    return np.ascontiguousarray(window[rows - rows[0]][:, columns - columns[0]])


def from_runs(runs: NDArray[np.int64], box: Box, value: int = 1) -> Bytes2D:
    """The pixels of `box`, given the start and stop of each run of `value`, in order and counted row by row."""
    lengths = np.diff(runs.ravel(), prepend=0, append=box.size.area)
    values = np.zeros(len(lengths), np.uint8)
    values[1::2] = value
    return np.repeat(values, lengths).reshape(box.shape)
