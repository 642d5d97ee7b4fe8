"""Square tiles on a regular grid, wherever enough of one is known epithelium."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from epith_core.geometry import Box
from epith_core.images.source import ImageSource
from epith_core.lookahead import started_ahead
from epith_core.masks.chunkwise import combine, resampled
from epith_core.masks.files.png import picture_png
from epith_core.masks.files.writing import IGNORE_FOLDER
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.mask import EPITHELIUM, UNKNOWN, is_epithelium, is_known, label_codes
from epith_core.masks.raster import Bytes2D, Raster
from epith_core.progress import Progress

PATCH_PX = 1024
"""A thread cuts this much at a time, so neighbouring tiles share what the file's reader has decoded."""
MOST_THREADS = 8
IMAGES, MASKS = "images", "masks"


@dataclass(frozen=True)
class Crop:
    """A picture for a classifier, with the files that go with it."""

    name: str
    """The end of its files' names."""
    files: dict[str, bytes]
    """By folder."""
    place: Box
    """In the image's own pixels."""
    label: Label | None
    cells: dict[str, object]
    """What else the manifest says of it."""


@dataclass(frozen=True)
class Tiler:
    source: ImageSource
    mask: Raster
    mask_downsample: int
    downsample: float
    side_px: int
    least_share: float

    def tiles(self, progress: Progress) -> Iterator[Crop]:
        """Only whole tiles: none reaches past the image's edge."""
        patches, thread_count = self._patches(), min(os.cpu_count() or 1, MOST_THREADS)
        with ThreadPoolExecutor(thread_count) as threads:
            tasks = (partial(self._cut, patch) for patch in patches)
            for done, crops in enumerate(started_ahead(threads, tasks, 2 * thread_count)):
                progress(done / len(patches))
                yield from crops.result()

    def _patches(self) -> list[Box]:
        """Those that may hold epithelium, in the tiles' own pixels."""
        width, height = (int(side / self.downsample + 1e-6) // self.side_px * self.side_px for side in self.source.size)
        patches = Box(0, 0, width, height).tiles(max(1, PATCH_PX // self.side_px) * self.side_px)
        found = combine(lambda flags: flags & (EPITHELIUM | UNKNOWN) == EPITHELIUM, self.mask)
        return [
            patch
            for patch in patches
            if found.fill or any(key in found.chunks for key in found.keys_in(patch.scaled(self._cell_px)))
        ]

    @property
    def _cell_px(self) -> float:
        return self.downsample / self.mask_downsample

    def _cut(self, patch: Box) -> list[Crop]:
        flags = resampled(self.mask, patch, self._cell_px)
        crops = (self._tile(box, flags[box.slices_in(patch)]) for box in patch.tiles(self.side_px))
        return list(filter(None, crops))

    def _tile(self, box: Box, flags: Bytes2D) -> Crop | None:
        known = is_known(flags)
        epithelium = is_epithelium(flags) & known
        area = np.count_nonzero(epithelium)
        if area < self.least_share * flags.size:
            return None
        files = {MASKS: epithelium.view(np.uint8) * np.uint8(255), IMAGES: self.source.read(box, self.downsample)}
        if not known.all():
            files = {IGNORE_FOLDER: (~known).view(np.uint8) * np.uint8(255), **files}
        by_label = np.bincount(label_codes(flags[epithelium]))
        place = Box(*(round(edge * self.downsample) for edge in box))
        cells = {"epithelium_share": round(area / flags.size, 4), "label_share": round(by_label.max() / area, 4)}
        pictures = {folder: picture_png(pixels) for folder, pixels in files.items()}
        return Crop(f"x{place.left}_y{place.top}", pictures, place, LABEL_BY_CODE[by_label.argmax()], dict(cells))
