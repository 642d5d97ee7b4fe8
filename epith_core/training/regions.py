"""The pieces of images that crops are cut from. As many as fit are kept in memory, and the rest take turns."""

import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import cv2
import numpy as np
import psutil
from numpy.typing import NDArray

from epith_core.errors import InputError
from epith_core.geometry import Box
from epith_core.masks.chunkwise import resampled
from epith_core.masks.labels import LABEL_BY_CODE
from epith_core.masks.mask import UNKNOWN, is_epithelium, is_known, label_codes
from epith_core.masks.raster import CHUNK_SIDE, Bytes2D
from epith_core.networks.brightness import brightest_value
from epith_core.training.recipes import Recipe
from epith_core.training.samples import Sample

UNLABELLED, OTHER, EPITHELIUM, SQUAMOUS, GLANDULAR = range(5)
"""What a pixel is known to be. `EPITHELIUM` is of unknown kind, and every value from it up is epithelium."""
KINDS = {None: EPITHELIUM, "squamous": SQUAMOUS, "glandular": GLANDULAR}
REGION_SIDE_PX = 768
"""At most, in the network's pixels."""
POOL_BYTES = min(psutil.virtual_memory().total // 12, 2 * 1024**3)
GLASS_WEIGHT = 0.1
"""How often blank areas are drawn, against tissue."""
SPOT_PX = 8
CONTEXT_PX = 48
"""Read around a region's known pixels, so that they are seen among their real neighbours."""


@dataclass(frozen=True)
class Place:
    """A region that has not been read. `box` is in the mask's grid."""

    sample: Sample
    box: Box
    weight: float
    known_px: float
    """Its known area in the network's pixels."""


@dataclass(frozen=True)
class Region:
    levels: list[NDArray[np.uint8]]
    """The pixels, then halved again and again."""
    labels: Bytes2D
    zoom: float
    """Pixels of the first level to one of the network's."""
    spots: NDArray[np.float64]
    """The cumulative chance of centring a crop on each square of `SPOT_PX`, row by row."""
    weight: float
    brightest: float

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.levels) + self.labels.nbytes + self.spots.nbytes


def find_places(sample: Sample, recipe: Recipe) -> list[Place]:
    """The regions with known pixels. This reads the mask only, and of a partly reviewed slide only those parts."""
    mask = sample.mask
    cell_px = sample.microns_per_pixel * sample.mask_downsample / recipe.microns_per_pixel
    counts = [math.ceil(side / min(REGION_SIDE_PX / cell_px, 16 * CHUNK_SIDE)) for side in mask.size]
    across, down = (np.linspace(0, side, n + 1).astype(int).tolist() for side, n in zip(mask.size, counts, strict=True))
    found = []
    for (top, bottom), (left, right) in itertools.product(itertools.pairwise(down), itertools.pairwise(across)):
        box = Box(left, top, right, bottom)
        stored = [key for key in mask.keys_in(box) if key in mask.chunks]
        known_box, known_cells = (None, 0) if mask.fill & UNKNOWN else (box, box.size.area)
        for key in stored:
            chunk_box = mask.chunk_box(key)
            part = chunk_box.intersect(box)
            known = is_known(mask.chunk(key)[part.slices_in(chunk_box)])
            count = int(np.count_nonzero(known))
            known_cells += count if mask.fill & UNKNOWN else count - known.size
            if count:
                x, y, width, height = cv2.boundingRect(known.view(np.uint8))
                tight = Box(part.left + x, part.top + y, part.left + x + width, part.top + y + height)
                known_box = tight.union(known_box or tight)
        if known_box and known_cells:
            known_box = known_box.grow(math.ceil(CONTEXT_PX / cell_px)).intersect(mask.size.box)
            # Where nothing is drawn on a large image, there is mostly glass.
            found.append((known_box, known_cells * cell_px**2, 1 if stored or counts == [1, 1] else GLASS_WEIGHT))
    total = sum(area * interest for _, area, interest in found)
    weight = math.sqrt(total) if sample.weight is None else sample.weight
    return [Place(sample, box, weight * area * interest / total, area) for box, area, interest in found]


def read_region(place: Place, recipe: Recipe) -> Region:
    sample = place.sample
    native_zoom = recipe.microns_per_pixel / sample.microns_per_pixel
    zoom = min(native_zoom, 2 if recipe.augmentation.zoom else 1)
    downsample = native_zoom / zoom
    with sample.open_image() as image:
        grid = image.size.reduced(downsample)
        box = place.box.scaled(sample.mask_downsample / downsample)
        # The grid's last cells may overhang the image.
        box = box.intersect(Box(0, 0, max(box.left + 1, grid.width - 1), max(box.top + 1, grid.height - 1)))
        pixels, brightest = image.read(box, downsample), brightest_value(image, recipe.card(""))
    labels = _read_labels(sample, box, downsample)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    labels[(labels >= EPITHELIUM) & (grey > 255 * (1 - recipe.min_darkness))] = OTHER
    levels = [pixels]
    while 2 ** len(levels) < zoom * 4 ** bool(recipe.augmentation.zoom) and min(levels[-1].shape[:2]) > 1:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.uint8))
    spots = box.size.reduced(SPOT_PX)
    known = cv2.resize((labels != UNLABELLED).astype(np.float32), spots, interpolation=cv2.INTER_AREA)
    textured = cv2.resize(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)), spots) > 12
    chances = np.cumsum(known * np.where(textured | bool(recipe.grid_px), 1, GLASS_WEIGHT) + 1e-9)
    weight = place.weight * min(1, chances[-1] / (float(known.sum()) + 1e-9))
    return Region(levels, labels, zoom, chances / chances[-1], weight, brightest)


def _read_labels(sample: Sample, box: Box, downsample: float) -> Bytes2D:
    """The label at the centre of each cell of `box`."""
    flags = resampled(sample.mask, box, downsample / sample.mask_downsample)
    kinds = [KINDS[label.kind and label.kind.lower()] if label else KINDS[sample.kind] for label in LABEL_BY_CODE]
    drawn = np.where(is_epithelium(flags), np.array(kinds, np.uint8).take(label_codes(flags)), np.uint8(OTHER))
    return np.ascontiguousarray(np.where(is_known(flags), drawn, np.uint8(UNLABELLED)))


class RegionPool:
    """Regions are read a few at a time while training runs, so a large workspace starts at once."""

    def __init__(
        self, samples: Sequence[Sample], recipe: Recipe, random: np.random.Generator, threads: Executor, most_bytes: int
    ) -> None:
        self._recipe, self._random, self._threads, self._most_bytes = recipe, random, threads, most_bytes
        self._places = [place for sample in samples for place in find_places(sample, recipe)]
        if not self._places:
            raise InputError("There is nothing to learn from: no pixel of these images has approved truth.")
        self.epoch_px = sum(place.known_px for place in self._places)
        self._held: dict[int, Region] = {}
        self._order = self._endless_order()
        self._held_bytes = self._draws = 0
        self._is_full = False

    def draw(self, count: int) -> list[Region]:
        reads = max(2, count * self._recipe.crop_px**2 // 200_000)
        if len(self._held) < len(self._places) and not (self._is_full and self._draws % 4):
            self._read_more(reads if self._held else max(16, reads))
        self._draws += 1
        regions = list(self._held.values())
        # Once regions take turns, the weights have already decided which are held.
        weights = np.array([region.weight for region in regions]) ** (0.5 if self._is_full else 1)
        return [regions[index] for index in self._random.choice(len(regions), count, p=weights / weights.sum())]

    def _read_more(self, count: int) -> None:
        upcoming = dict.fromkeys(itertools.islice(self._order, count))
        wanted = [index for index in upcoming if index not in self._held]
        regions = self._threads.map(lambda index: read_region(self._places[index], self._recipe), wanted)
        for index, region in zip(wanted, regions, strict=True):
            self._held[index] = region
            self._held_bytes += region.nbytes
            while self._held_bytes > self._most_bytes and len(self._held) > 1:
                self._held_bytes -= self._held.pop(next(iter(self._held))).nbytes
                self._is_full = True

    def _endless_order(self) -> Iterator[int]:
        """Every place once, the weightier ones sooner; if they do not all fit, drawn by weight from then on."""
        weights = np.array([place.weight for place in self._places])
        for index in np.argsort(self._random.exponential(size=len(weights)) / weights).tolist():
            yield index
            if self._is_full:
                break
        while True:
            yield from self._random.choice(len(weights), 256, p=weights**0.5 / (weights**0.5).sum()).tolist()
