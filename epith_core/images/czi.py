"""The CZI files of Zeiss's microscope cameras, which have axes that OpenSlide does not know."""

import threading
from functools import cache
from pathlib import Path

import numpy as np
from czifile import CziFile, CziImage

from epith_core.geometry import Box, Size
from epith_core.images.levels import BlockLevel
from epith_core.images.pyramid import Pyramid
from epith_core.images.refusals import Unusable, check_size
from epith_core.images.rgb import SURVEYED_PIXELS, WHITE, Encoding, Pixels, bright_level
from epith_core.images.scenes import Scene, largest

_BLOCK = Size(2048, 2048)
_SURVEYED_TILES = 8


def czi_scenes(path: Path) -> list[Scene]:
    with CziFile(path) as file:
        return _scenes(file)


def open_czi(path: Path, name: str, scene: int | None) -> Pyramid:
    file = CziFile(path, squeeze=False)
    try:
        return _pyramid(file, name, scene or largest(_scenes(file)).number)
    except BaseException:
        file.close()
        raise


def _scenes(file: CziFile) -> list[Scene]:
    return [Scene(number, Size(*image.bbox[2:])) for number, image in enumerate(file.scenes.values(), 1)]


def _pyramid(file: CziFile, name: str, scene: int) -> Pyramid:
    image, lock = list(file.scenes.values())[scene - 1], threading.Lock()
    left, top, width, height = image.bbox
    size, channels = Size(width, height), image.sizes.get("C", 1)
    check_size(size)
    if channels > 1:
        raise Unusable(f"has {channels} channels, as fluorescence does. Export a brightfield image as RGB.")
    first_plane = {axis: start for axis, start in zip(image.dims, image.start, strict=True) if axis not in "YXS"}
    plane = image(**first_plane)  # type: ignore[arg-type]
    white = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
    encoding = cache(lambda: Encoding(WHITE if image.dtype == np.uint8 else _bright_level(file, plane)))

    def decode(block: Box) -> Pixels:
        with lock:
            samples = plane(roi=(left + block.left, top + block.top, *block.size)).asarray(fillvalue=white)
            return encoding().to_rgb(samples.reshape(*block.shape, -1))

    microns_per_pixel = float(f"{image.mpp[0]:.9g}") if image.mpp else None
    return Pyramid(name, [BlockLevel(size, 1, decode, _BLOCK)], microns_per_pixel, release=file.close)


def _bright_level(file: CziFile, plane: CziImage) -> float:
    """From a few of the stored tiles, as a mosaic may be mostly gaps."""
    entries = plane.directory_entries
    tiles = (each.asimage(file).asarray().ravel() for each in entries[:: -(-len(entries) // _SURVEYED_TILES)])
    return bright_level(np.concatenate([tile[:: tile.size // SURVEYED_PIXELS | 1].copy() for tile in tiles]))
