"""Strokes as a raster on the mask's grid, and the few points that stand for them."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.errors import InputError
from epith_core.images.reader import open_image
from epith_core.images.source import ImageSource
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.raster import Raster

IS_EPITHELIUM, IS_OTHER = 1, 2
"""A mark's pixel values."""
LEAST_GREEN, LEAST_RED = 60, 100
"""By how much that channel exceeds the other two."""
LEAST_CHANGE = 40
"""From the image, when strokes are drawn on a copy of it: blood is red too."""

BOLD_UM = 10.0
"""A stroke counts in full from this half-width on."""
MIDLINE_SHARE = 0.7
POINT_SPACING_UM = 14.0
MOST_POINTS = 160


@dataclass(frozen=True)
class Points:
    """Along the middle of the strokes. Each field has a row a point."""

    places_um: NDArray[np.float32]
    signs: NDArray[np.float32]
    """1 for epithelium, -1 for other tissue."""
    half_widths_um: NDArray[np.float32]


def points_of(marks: Raster, microns_per_pixel: float) -> Points:
    """Evenly spaced, and the wider apart the more was drawn, so that learning takes a bounded time."""
    reach = math.ceil(BOLD_UM / microns_per_pixel)
    found = [np.empty((0, 4))]
    for key in sorted(marks.chunks):
        box = marks.chunk_box(key).grow(reach)
        pixels = marks.read(box)
        for value, sign in ((IS_EPITHELIUM, 1), (IS_OTHER, -1)):
            area = (pixels == value).view(np.uint8)
            left, top, width, height = cv2.boundingRect(area)
            if not width:
                continue
            depths = cv2.distanceTransform(np.pad(area[top : top + height, left : left + width], 1), cv2.DIST_L2, 5)
            deepest = cv2.dilate(depths, np.ones((2 * reach + 1,) * 2, np.uint8))
            rows, columns = np.nonzero((depths > 0) & (depths >= np.minimum(MIDLINE_SHARE * deepest, reach)))
            places = np.column_stack([columns + left - 1, rows + top - 1])
            own = ((places >= reach) & (places < np.subtract(box.size, reach))).all(1)
            lengths = np.column_stack([places + box[:2] + 0.5, depths[rows, columns] - 0.5]) * microns_per_pixel
            found.append(_thinned(np.column_stack([lengths, np.full(len(rows), sign)])[own], POINT_SPACING_UM))
    points, spacing = _thinned(np.concatenate(found), POINT_SPACING_UM), POINT_SPACING_UM
    while len(points) > MOST_POINTS:
        spacing *= 1.25
        points = _thinned(points, spacing)
    x, y, depths_um, signs = points.T.astype(np.float32)
    return Points(np.column_stack([x, y]), signs.copy(), depths_um.clip(max=BOLD_UM))


def _thinned(points: NDArray[np.float64], spacing_um: float) -> NDArray[np.float64]:
    """Of rows of x, y, depth and sign: for each sign, the deepest in each square of that side."""
    points = points[np.argsort(-points[:, 2], kind="stable")]
    squares = (points[:, :2] // spacing_um) @ (2, 2**25) + (points[:, 3] > 0)
    return points[np.unique(squares, return_index=True)[1]]


def read_marks(path: Path, image: ImageSource, grid: MaskGrid) -> Raster:
    """From green and red strokes on any background, at the image's size or reduced in proportion."""
    marks = Raster(grid.size)
    with open_image(path) as picture:
        scale = picture.size.width / image.size.width
        if scale > 1 or abs(picture.size.height - image.size.height * scale) > 1:
            sizes = [f"{each.size.width} × {each.size.height}" for each in (picture, image)]
            raise InputError(f"{path.name} is {sizes[0]} pixels, but the image is {sizes[1]}. Draw on a copy of it.")
        for key in marks.keys_in(grid.size.box):
            box = marks.chunk_box(key)
            pixels = picture.read(box, grid.downsample * scale)
            red, green, blue = cv2.split(pixels)
            values = (cv2.subtract(green, cv2.max(red, blue)) >= LEAST_GREEN) * np.uint8(IS_EPITHELIUM)
            values[cv2.subtract(red, cv2.max(green, blue)) >= LEAST_RED] = IS_OTHER
            if values.any():
                values *= cv2.absdiff(pixels, image.read(box, grid.downsample)).max(2) >= LEAST_CHANGE
                marks.set_chunk(key, values)
    if not marks.chunks:
        raise InputError(f"{path.name} has no strokes. Draw in bright green on epithelium, and in red on other tissue.")
    return marks
