"""Writes an 80,000 × 40,000 slide at ×40: squares of real tissue on glass, as a pyramid of JPEG tiles."""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from benchmarks.mosaic import tissue_mosaic
from epith_core.geometry import Box, Size

SIZE, MICRONS_PER_PIXEL = Size(80_000, 40_000), 0.25
TILE_PX, PIECE_PX, SPACING_PX = 256, 4096, 5120
GLASS = 243


def giant_slide(path: Path, pieces: int = 40) -> Path:
    """Each piece is about a square millimetre, and 105 fit. They repeat, so few tiles need encoding."""
    places = [place for place in SIZE.box.tiles(SPACING_PX) if min(place.size) == SPACING_PX][:pieces]
    corners = {(place.left // SPACING_PX, place.top // SPACING_PX) for place in places}
    mosaic = tissue_mosaic(Size(PIECE_PX // 4, PIECE_PX // 4))
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for downsample in (1, 4, 16, 64):
            per_centimetre = 1e4 / MICRONS_PER_PIXEL / downsample
            file.write(
                _tiles(mosaic, corners, downsample),
                shape=(*SIZE.reduced(downsample).box.shape, 3),
                dtype="uint8",
                tile=(TILE_PX, TILE_PX),
                compression="jpeg",
                subfiletype=int(downsample > 1),
                resolution=(per_centimetre, per_centimetre),
                resolutionunit="centimeter",
                metadata=None,
            )
    return path


def _tiles(mosaic: np.ndarray, corners: set[tuple[int, int]], downsample: int) -> Iterator[bytes]:
    side, spacing = PIECE_PX // downsample, SPACING_PX // downsample
    piece = cv2.resize(mosaic, (side, side), interpolation=cv2.INTER_CUBIC if downsample == 1 else cv2.INTER_AREA)
    frame = Box(0, 0, TILE_PX, TILE_PX)

    @cache
    def encoded(offsets: tuple[tuple[int, int], ...]) -> bytes:
        pixels = np.full((TILE_PX, TILE_PX, 3), GLASS, np.uint8)
        for left, top in offsets:
            placed = Box(left, top, left + side, top + side)
            if not (shared := placed.intersect(frame)).is_empty:
                pixels[shared.slices_in(frame)] = piece[shared.slices_in(placed)]
        return bytes(imagecodecs.jpeg8_encode(pixels, level=80, subsampling="420"))

    for tile in SIZE.reduced(downsample).box.tiles(TILE_PX):
        near = ((place.left, place.top) for place in tile.scaled(1 / spacing).tiles(1))
        yield encoded(tuple((x * spacing - tile.left, y * spacing - tile.top) for x, y in near if (x, y) in corners))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--pieces", type=int, default=40)
    options = parser.parse_args()
    giant_slide(options.file, options.pieces)
