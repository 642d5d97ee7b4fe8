"""The view as a figure for print: the tissue, the layers that are on, a legend and a scale bar."""

import io
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray
from PIL import Image as Picture

from epith_core.errors import InputError
from epith_core.geometry import Box, Size
from epith_core.images.rgb import WHITE, Pixels
from epith_core.masks.files.overlay import with_legend
from epith_core.ui.viewer.overlays import LEVELS, Overlay, Window, level_downsample
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.review.scene import Scene

LONGER_SIDE_PX, DOTS_AN_INCH = 2400, 300
_LAYER_PIXEL_PX = 1.5
"""The least width in the figure of a layer's pixel, so that lines are thick enough to print."""
Length = Annotated[float, Meta(gt=0, lt=1e9)]
Place = Annotated[float, Meta(gt=-1e9, lt=1e9)]


@dataclass(frozen=True)
class View:
    """Its centre and size are in image pixels, and it is turned clockwise by `angle` degrees."""

    x: Place
    y: Place
    width: Length
    height: Length
    angle: Place
    opacity: Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True)
class _Frame:
    """The part of a view that holds any of the image."""

    size: Size
    pixel_px: float
    """The image pixels across one of the figure's."""
    to_image: NDArray[np.float64]

    @classmethod
    def of(cls, view: View, image: Size) -> _Frame:
        cosine, sine = math.cos(math.radians(view.angle)), math.sin(math.radians(view.angle))
        turn, centre = np.array([[cosine, -sine], [sine, cosine]]), np.array([view.x, view.y])
        corners, reach = (_corners(image) - centre) @ turn.T, np.array([view.width, view.height]) / 2
        start, stop = np.maximum(corners.min(axis=0), -reach), np.minimum(corners.max(axis=0), reach)
        if (stop - start < 1).any():
            raise InputError("None of the image is in view.")
        pixel_px = float((stop - start).max() / LONGER_SIDE_PX)
        size = Size(*(max(1, round(side / pixel_px)) for side in (stop - start).tolist()))
        return cls(size, pixel_px, np.column_stack([turn.T * pixel_px, centre + turn.T @ start]))

    def box_in(self, grid: Size, downsample: float) -> Box:
        """The cells of that grid which the figure shows."""
        corners = (_corners(self.size) @ self.to_image[:, :2].T + self.to_image[:, 2]) / downsample
        return Box.covering(*corners.min(axis=0), *corners.max(axis=0)).grow(2).intersect(grid.box)

    def placed(self, pixels: NDArray[np.uint8], box: Box, downsample: float, how: int) -> NDArray[np.uint8]:
        """The cells of `box`, as they lie in the figure."""
        matrix = self.to_image / downsample
        # OpenCV counts from the middle of the first pixel, and Epith from its corner.
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5 - box[:2]
        flags = how | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(pixels, matrix, self.size, flags=flags, borderMode=cv2.BORDER_REPLICATE), np.uint8
        )

    def beyond(self, image: Size) -> NDArray[np.bool_]:
        columns, rows = np.arange(self.size.width) + 0.5, np.arange(self.size.height)[:, None] + 0.5
        x, y = (across * columns + down * rows + shift for across, down, shift in self.to_image)
        return np.asarray((x < 0) | (y < 0) | (x > image.width) | (y > image.height))


def figure_png(scene: Scene, view: View, layers_in: Callable[[Window], Iterable[Overlay | None]]) -> bytes:
    """`layers_in` gives the layers from the bottom up. The legend names only what can be seen of them."""
    image, frame = scene.image, _Frame.of(view, scene.image.size)
    downsample = max(1.0, frame.pixel_px)
    level = min(
        max(math.ceil(math.log2(_LAYER_PIXEL_PX * frame.pixel_px / image.mask_downsample)), LEVELS[0]), LEVELS[-1]
    )
    box = frame.box_in(image.size.reduced(downsample), downsample)
    window = Window(level, frame.box_in(image.mask_size.reduced(2.0**level), level_downsample(scene, level)))
    if box.is_empty or window.box.is_empty:
        raise InputError("None of the image is in view.")
    picture = frame.placed(open_source(scene.workspace, image).read(box, downsample), box, downsample, cv2.INTER_CUBIC)
    beyond, key = frame.beyond(image.size), dict[str, tuple[int, ...]]()
    for overlay in filter(None, layers_in(window)):
        place = window.box, level_downsample(scene, level)
        picture = _covered(picture, frame.placed(_tints(overlay, view.opacity), *place, cv2.INTER_LINEAR))
        seen = np.bincount(frame.placed(overlay.values, *place, cv2.INTER_NEAREST)[~beyond], minlength=256)
        key |= {name: tuple(overlay.palette[value, :3].tolist()) for value, name in overlay.key.items() if seen[value]}
    picture[beyond] = WHITE
    microns = image.microns_per_pixel and image.microns_per_pixel * frame.pixel_px
    file = io.BytesIO()
    Picture.fromarray(with_legend(picture, list(key.items()), microns, "µm")).save(
        file, "PNG", dpi=(DOTS_AN_INCH,) * 2, compress_level=3
    )
    return file.getvalue()


def _corners(size: Size) -> NDArray[np.float64]:
    return np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.float64) * size


def _tints(overlay: Overlay, opacity: float) -> NDArray[np.uint8]:
    """RGBA with the colours already multiplied by their opacity, so that smoothing leaves no dark fringe."""
    alpha = overlay.palette[:, 3:].astype(np.float64) * opacity
    return np.asarray(np.hstack([overlay.palette[:, :3] * alpha / 255, alpha]).round().astype(np.uint8)[overlay.values])


def _covered(picture: Pixels, tints: NDArray[np.uint8]) -> Pixels:
    showing = cv2.multiply(picture, np.repeat(255 - tints[..., 3:], 3, axis=2), scale=1 / 255)
    return np.asarray(cv2.add(showing, np.ascontiguousarray(tints[..., :3])), np.uint8)
