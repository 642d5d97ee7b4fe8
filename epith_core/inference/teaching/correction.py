"""A lesson applied to an outline, tile by tile, as a patch."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from epith_core.geometry import Box
from epith_core.images.tissue import find_tissue
from epith_core.inference.teaching.carrying import Precedent, adjusted, adjustment
from epith_core.inference.teaching.edges import enlarged, snapped, tidy
from epith_core.inference.teaching.features import STRIDE, Scenery, Tile, centres_of, values_at
from epith_core.inference.teaching.lesson import TUNING, Cells, Examples, Lesson, Tuning
from epith_core.inference.teaching.marks import IS_EPITHELIUM, IS_OTHER, points_of
from epith_core.masks.chunkwise import combine, resampled
from epith_core.masks.mask import EPITHELIUM, IGNORED, PAINTED, apply_patch, is_epithelium, operation
from epith_core.masks.raster import Raster
from epith_core.masks.settings import OutlineSettings
from epith_core.masks.tools.operations import ADD, ERASE
from epith_core.progress import Progress, unreported

UNTOUCHABLE = PAINTED | IGNORED
NEAR_UM, FADED_UM = 100.0, 200.0
"""Kept near the strokes, a lesson acts in full up to the first distance, and not at all beyond the second."""
OVERRULED_LOGIT = 2.0
"""The most confidence that a cell keeps where the outline disagrees with the network."""
SAMPLED_CELLS = 5000


@dataclass(frozen=True)
class Start:
    """What is being corrected. The rasters are on the mask's grid, of `downsample` image pixels."""

    mask: Raster
    predicted: Raster
    """Where `mask` differs from it, someone has corrected it already, and a lesson acts only near its strokes."""
    downsample: int
    settings: OutlineSettings


class Correction:
    """`patch` holds the tiles that are `covered`. It never touches a painted or ignored pixel."""

    def __init__(
        self,
        scenery: Scenery,
        start: Start,
        marks: Raster,
        carried: Sequence[Precedent] = (),
        *,
        near_only: bool = False,
    ) -> None:
        self.scenery, self.start, self.marks = scenery, start, marks
        self.patch = Raster(start.mask.size)
        self._carried, self._near_only = carried, near_only
        self._points = points_of(marks, scenery.microns_per_pixel * start.downsample)
        self._cell_px = scenery.cell_px / start.downsample
        self.covered: set[Box] = set()
        self._standings: dict[Box, tuple[Tensor, NDArray[np.bool_]]] = {}

    @cached_property
    def stroked_tiles(self) -> list[Box]:
        """Those that a lesson kept near its strokes can reach."""
        reach = math.ceil(FADED_UM / self.scenery.cell_um)
        around = [self._marked_cells(key).grow(reach) for key in self.marks.chunks]
        return [tile for tile in self.scenery.tiles if any(not tile.intersect(box).is_empty for box in around)]

    def tiles_under(self, mask_box: Box) -> list[Box]:
        cells = mask_box.scaled(1 / self._cell_px)
        return [tile for tile in self.scenery.tiles if not tile.intersect(cells).is_empty]

    def complete(self, progress: Progress = unreported) -> Raster:
        """The patch for the whole image."""
        scenery, tiles = self.scenery, self.scenery.tiles
        if len(tiles) > 1 and not self._near_only:
            with ThreadPoolExecutor(2) as readers:
                tissue = find_tissue(scenery.source, scenery.microns_per_pixel, readers)
            side = scenery.tile_cells
            touched = tissue.touched(scenery.cells.size.reduced(side), scenery.cell_px * side).ravel()
            tiles = [tile for tile, is_tissue in zip(tiles, touched, strict=True) if is_tissue]
        self.cover(dict.fromkeys([*self.stroked_tiles, *tiles]), progress)
        return self.patch

    def outline(self, progress: Progress = unreported) -> Raster:
        """The whole corrected mask, as 0 and 1."""
        mask = self.start.mask.copy()
        apply_patch(mask, self.complete(progress))
        return combine(is_epithelium, mask)

    @torch.no_grad()
    def cover(self, tiles: Iterable[Box], progress: Progress = unreported) -> None:
        if not (len(self._points.signs) or self._carried):
            return
        wanted = [tile for tile in tiles if tile not in self.covered]
        wanted = [tile for tile in wanted if not self._near_only or tile in self.stroked_tiles]
        for count, tile in enumerate(wanted):
            progress(count / len(wanted))
            for needed in [*self._tiles_to_learn_from(), tile]:
                self.scenery.tile(needed)
            with _one_thread():
                self._correct(tile)
            self.covered.add(tile)

    def learn(self, tuning: Tuning) -> Lesson:
        scenery, points, parts, samples = self.scenery, self._points, [], []
        held = list(scenery.by_tile(points.places_um))
        for box, rows, places in held:
            tile = scenery.tile(box)
            cells = self.cells_of(tile)
            samples.append(cells[:: len(cells.logits) * len(held) // SAMPLED_CELLS | 1])
            logits = values_at(cells.logits.view(1, *tile.cells.shape), tile.cells, places)[:, 0]
            labels = (torch.from_numpy(each)[rows] for each in (points.signs, points.half_widths_um))
            descriptions = values_at(tile.descriptions, tile.cells, places)
            parts.append(Examples(descriptions, places * scenery.cell_um, logits, *labels))
        return Lesson(Examples.joined(parts), Cells.joined(samples), tuning)

    def cells_of(self, tile: Tile) -> Cells:
        """As they stand before this image's own strokes."""
        descriptions, logits = tile.descriptions.flatten(1).T, self._standing(tile.cells)[0].flatten()
        if self._carried:
            logits = adjusted(descriptions, logits, self._adjustment)
        return Cells(descriptions, centres_of(tile.cells) * self.scenery.cell_um, logits)

    def _standing(self, cells: Box) -> tuple[Tensor, NDArray[np.bool_]]:
        """The network's logits, made to agree with the outline, and where that outline is not the predicted one."""
        if cells not in self._standings:
            start, threshold = self.start, self.start.settings.threshold
            logits = self.scenery.logits(cells) - math.log(threshold / (1 - threshold))
            drawn, predicted = (
                is_epithelium(resampled(each, cells, self._cell_px)) for each in (start.mask, start.predicted)
            )
            overruled = -logits.clamp(-OVERRULED_LOGIT, OVERRULED_LOGIT)
            self._standings[cells] = (
                logits.where(torch.from_numpy(drawn) == (logits > 0), overruled),
                drawn != predicted,
            )
        return self._standings[cells]

    @cached_property
    def _adjustment(self) -> Tensor:
        return adjustment(self.scenery, list(self._carried))

    @cached_property
    def _lesson(self) -> Lesson | None:
        return self.learn(TUNING) if len(self._points.signs) else None

    def _tiles_to_learn_from(self) -> list[Box]:
        return [] if self.covered else [box for box, _, _ in self.scenery.by_tile(self._points.places_um)]

    def _marked_cells(self, key: tuple[int, int]) -> Box:
        left, top, width, height = cv2.boundingRect(self.marks.chunk(key))
        chunk = self.marks.chunk_box(key)
        left, top = left + chunk.left, top + chunk.top
        return Box(left, top, left + width, top + height).scaled(1 / self._cell_px)

    def _correct(self, box: Box) -> None:
        lesson, start, tile = self._lesson, self.start, self.scenery.tile(box)
        cells, shape = self.cells_of(tile), tile.cells.shape
        before, corrected = self._standing(tile.cells)
        after = lesson.logits(cells, shape) if lesson else cells.logits.view(shape)
        nearness = self._nearness(tile.cells)
        share = torch.from_numpy(np.where(corrected | self._near_only, nearness, np.float32(1)))
        fine = snapped(before.lerp(after, share).numpy(), tile.green)
        tidy(fine, start.settings, self.scenery.cell_um / STRIDE)
        del self._standings[tile.cells]

        is_last = box.right == self.scenery.cells.right, box.bottom == self.scenery.cells.bottom
        pixels = Box(*(round(edge * self._cell_px) for edge in box))
        pixels = Box(*pixels[:2], *np.where(is_last, start.mask.size, pixels[2:]).tolist())
        for key in self.patch.keys_in(pixels):
            chunk = self.patch.chunk_box(key)
            part = chunk.intersect(pixels)
            flags, predicted, marks = (
                each.chunk(key)[part.slices_in(chunk)] for each in (start.mask, start.predicted, self.marks)
            )
            wanted = enlarged(fine, tile.cells.scaled(STRIDE), self._cell_px / STRIDE, part) >> 7
            changed = (flags ^ wanted) & EPITHELIUM
            held_back = changed if self._near_only else changed & (flags ^ predicted)
            if held_back.any():
                changed ^= held_back & (enlarged((nearness > 0).view(np.uint8), tile.cells, self._cell_px, part) == 0)
            values = np.asarray(cv2.LUT(changed + (changed & wanted) | marks << 2, _OPERATIONS), np.uint8)
            self.patch.write(part, values * (flags & UNTOUCHABLE == 0))

    def _nearness(self, cells: Box) -> NDArray[np.float32]:
        """1 near a stroke, fading to 0."""
        around = cells.grow(math.ceil(FADED_UM / self.scenery.cell_um)).intersect(self.scenery.cells)
        unmarked = (resampled(self.marks, around, self._cell_px) == 0).view(np.uint8)
        places = (self._points.places_um // self.scenery.cell_um).astype(int) - around[:2]
        columns, rows = places[((places >= 0) & (places < around.size)).all(1)].T
        unmarked[rows, columns] = 0  # A fine stroke can pass between the cells' centres.
        distances = cv2.distanceTransform(unmarked, cv2.DIST_L2, 5)[cells.slices_in(around)].clip(max=FADED_UM)
        return np.asarray(((FADED_UM - distances * self.scenery.cell_um) / (FADED_UM - NEAR_UM)).clip(0, 1), np.float32)


@contextmanager
def _one_thread() -> Iterator[None]:
    """For many small operations: while a job keeps a core busy, threads spend far longer waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


_OPERATIONS = np.zeros(256, np.uint8)
"""By a pixel's code: 1 to remove it, 2 to add it, and its mark times 4."""
_OPERATIONS[1:3] = operation(clear=EPITHELIUM), operation(set_=EPITHELIUM)
_OPERATIONS[IS_EPITHELIUM << 2 :][:4], _OPERATIONS[IS_OTHER << 2 :][:4] = ADD, ERASE
