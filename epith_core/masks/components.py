"""Connected objects and holes, found chunk by chunk and joined across the chunks' borders.

Pixels that touch at a corner belong to one object, so a hole's pixels must share a side.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box
from epith_core.masks.chunkwise import for_each_chunk, from_runs
from epith_core.masks.mask import is_epithelium
from epith_core.masks.raster import CHUNK_SIDE, ChunkKey, Raster

Integers = NDArray[np.int64]


class _ChunkPieces(NamedTuple):
    """One chunk's pieces, the runs of pixels that make them up, and their labels (from 1) along its four sides."""

    areas: Integers
    bounds: Integers
    runs: Integers
    run_pieces: NDArray[np.int32]
    left: NDArray[np.int32]
    top: NDArray[np.int32]
    right: NDArray[np.int32]
    bottom: NDArray[np.int32]


@dataclass(frozen=True)
class Components:
    """The objects, or the holes, of a mask. They are numbered by their place in `areas_px` and `bounds`."""

    mask: Raster
    areas_px: Integers
    bounds: Integers
    """A row for each: left, top, right, bottom."""
    _chunks: dict[ChunkKey, tuple[_ChunkPieces, NDArray[np.intp]]]
    """With each chunk, the component that each piece is part of; -1 for the background around the objects."""

    def __len__(self) -> int:
        return len(self.areas_px)

    def box(self, number: int) -> Box:
        return Box(*self.bounds[number].tolist())

    def one(self, number: int) -> Raster:
        return self.select(np.arange(len(self)) == number)

    def select(self, chosen: NDArray[np.bool_]) -> Raster:
        """The chosen components as 0 and 1, for instance `found.select(found.areas_px < 50)`."""
        selection = Raster(self.mask.size)
        chosen = np.append(chosen, False)
        for key, (chunk, numbers) in self._chunks.items():
            if (wanted := chosen[numbers]).any():
                selection.set_chunk(key, from_runs(chunk.runs[wanted[chunk.run_pieces]], selection.chunk_box(key)))
        return selection


def objects(mask: Raster) -> Components:
    """The separate areas of epithelium."""
    return _find(mask, of_epithelium=True)


def holes(mask: Raster) -> Components:
    """The areas without epithelium that do not reach the image's edge."""
    return _find(mask, of_epithelium=False)


def object_at(mask: Raster, x: int, y: int) -> Raster:
    """The object on that mask pixel as 0 and 1, or an empty raster. Only the chunks that it touches are read."""
    found = Raster(mask.size)
    seed = Box(x, y, x + 1, y + 1)
    found.write(seed, is_epithelium(mask.read(seed)).view(np.uint8))
    pending = set(found.chunks)
    while pending:
        key = pending.pop()
        box = mask.chunk_box(key).grow(1).intersect(mask.size.box)
        labels = _labels(is_epithelium(mask.read(box)), 8)
        before = found.read(box)
        reached = np.zeros(labels.max() + 1, np.uint8)
        reached[labels[before.view(np.bool_)]] = 1
        after = reached.take(labels)
        for touched in mask.keys_in(box):
            part = mask.chunk_box(touched).intersect(box)
            if not np.array_equal(before[part.slices_in(box)], after[part.slices_in(box)]):
                found.write(part, after[part.slices_in(box)])
                pending.add(touched)
        pending.discard(key)
    return found


def _labels(pixels: NDArray[np.bool_], connectivity: int) -> NDArray[np.int32]:
    return np.asarray(cv2.connectedComponents(pixels.view(np.uint8), connectivity=connectivity)[1], np.int32)


def _label(pixels: NDArray[np.bool_], connectivity: int) -> _ChunkPieces:
    labels = _labels(pixels, connectivity)
    # Measuring runs of pixels is several times quicker than OpenCV's own statistics.
    turns = np.diff(pixels, axis=1, prepend=False, append=False)
    rows, ends = np.divmod(np.flatnonzero(turns).reshape(-1, 2), turns.shape[1])
    pieces = labels[rows[:, 0], ends[:, 0]] - 1
    boxes = np.stack([ends[:, 0], rows[:, 0], ends[:, 1], rows[:, 0] + 1], axis=1)
    areas, bounds = _gather(pieces, ends[:, 1] - ends[:, 0], boxes)
    sides = labels[:, 0], labels[0], labels[:, -1], labels[-1]
    return _ChunkPieces(areas, bounds, rows * pixels.shape[1] + ends, pieces, *(side.copy() for side in sides))


def _gather(numbers: NDArray[Any], areas: Integers, bounds: Integers) -> tuple[Integers, Integers]:
    """The area and bounds of each component, from those of its parts and the component that each belongs to."""
    order = np.argsort(numbers)
    firsts, bounds = np.flatnonzero(np.diff(numbers[order], prepend=-1)), bounds[order]
    corners = np.minimum.reduceat(bounds[:, :2], firsts), np.maximum.reduceat(bounds[:, 2:], firsts)
    return np.add.reduceat(areas[order], firsts), np.hstack(corners)


def _find(mask: Raster, of_epithelium: bool) -> Components:
    keys = mask.keys_in(mask.size.box) if bool(mask.fill & 1) == of_epithelium else sorted(mask.chunks)

    def label(key: ChunkKey) -> _ChunkPieces:
        epithelium = is_epithelium(mask.chunk(key))
        return _label(epithelium, 8) if of_epithelium else _label(~epithelium, 4)

    contents = {key: (mask.chunks.get(key), mask.chunk_box(key).shape) for key in keys}
    examples = {content: key for key, content in contents.items()}  # Most of a slide's chunks are alike.
    by_content = dict(zip(examples, for_each_chunk(label, examples.values()), strict=True))
    chunks = {key: by_content[content] for key, content in contents.items() if len(by_content[content].areas)}
    if not chunks:
        return Components(mask, np.zeros(0, np.int64), np.zeros((0, 4), np.int64), {})

    counts = [len(chunk.areas) for chunk in chunks.values()]
    firsts = dict(zip(chunks, (np.cumsum(counts) - counts).tolist(), strict=True))
    numbers = _join(chunks, firsts, sum(counts), diagonally=of_epithelium)
    offsets = np.repeat(np.tile(list(chunks), 2) * CHUNK_SIDE, counts, axis=0)
    areas, bounds = _gather(
        numbers,
        np.concatenate([chunk.areas for chunk in chunks.values()]),
        np.concatenate([chunk.bounds for chunk in chunks.values()]) + offsets,
    )
    if not of_epithelium:
        enclosed = (bounds[:, :2] > 0).all(axis=1) & (bounds[:, 2:] < mask.size).all(axis=1)
        numbers = np.where(enclosed, np.cumsum(enclosed) - 1, -1)[numbers]
        areas, bounds = areas[enclosed], bounds[enclosed]
    by_chunk = {key: (chunk, numbers[firsts[key] :][: len(chunk.areas)]) for key, chunk in chunks.items()}
    return Components(mask, areas, bounds, by_chunk)


def _join(
    chunks: dict[ChunkKey, _ChunkPieces], firsts: dict[ChunkKey, int], pieces: int, diagonally: bool
) -> NDArray[np.intp]:
    """The component's number for each piece, by union-find over the pieces that meet at a border."""
    parents = list(range(pieces))

    def root(piece: int) -> int:
        while parents[piece] != piece:
            parents[piece] = parents[parents[piece]]
            piece = parents[piece]
        return piece

    meetings: dict[tuple[int, int, int, int], list[tuple[int, int]]] = {}
    for (column, row), chunk in chunks.items():
        for across, down in [(1, 0), (0, 1), (1, 1), (-1, 1)][: 4 if diagonally else 2]:
            other = column + across, row + down
            if other not in chunks:
                continue
            border = id(chunk), id(chunks[other]), across, down
            if border not in meetings:
                meetings[border] = _meeting(chunk, chunks[other], across, down, diagonally)
            for near, far in meetings[border]:
                parents[root(firsts[other] + far)] = root(firsts[column, row] + near)
    roots = np.array(parents)
    while not np.array_equal(roots, higher := roots[roots]):
        roots = higher
    return np.unique(roots, return_inverse=True)[1]


def _meeting(
    chunk: _ChunkPieces, other: _ChunkPieces, across: int, down: int, diagonally: bool
) -> list[tuple[int, int]]:
    """The pairs of pieces, numbered from 0, that touch where `other` lies across and down from `chunk`."""
    near, far = (chunk.bottom, other.top) if down else (chunk.right, other.left)
    if across and down:
        near, far = (near[-1:], far[:1]) if across > 0 else (near[:1], far[-1:])
    elif diagonally:
        near, far = np.concatenate([near, near[1:], near[:-1]]), np.concatenate([far, far[:-1], far[1:]])
    pairs = np.unique((near.astype(np.int64) << 32 | far)[(near > 0) & (far > 0)])
    return [((pair >> 32) - 1, (pair & 0xFFFFFFFF) - 1) for pair in pairs.tolist()]
