"""Tiles of the layers that lie over the image, as palette PNGs.

At `level`, a tile's pixel is 2**level mask pixels across. Levels below zero keep outlines thin at high zoom.
"""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture

from epith_core.geometry import Box, Size
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNKNOWN, UNREVIEWED, label_codes
from epith_core.masks.raster import CHUNK_SIDE, Bytes2D, Raster
from epith_core.workspace.predictions.cached import probability_map
from epith_core.workspace.review.scene import Scene

TILE_SIDE = 512
LEVELS = range(-6, 10)
LINE_PX = 2
MARGIN = 3 * LINE_PX
"""An outline, and inside it the band of its label."""
OVERVIEW_MICRONS = 4
"""Where a tile's pixel is this coarse, outlines are one pixel wide."""

GREEN, BLUE, AMBER = (0, 205, 60), (0, 105, 255), (255, 170, 0)
CLEAR = (0, 0, 0, 0)
Palette = NDArray[np.uint8]
"""A row of RGBA for each pixel value. Value 0 is clear."""


@dataclass(frozen=True)
class Window:
    """A box in the grid of one level."""

    level: int
    box: Box
    line_px: int = LINE_PX
    filled: bool = False

    @classmethod
    def on(cls, scene: Scene, level: int, box: Box, *, filled: bool = False) -> Window:
        microns = level_downsample(scene, level) * scene.image.working_microns_per_pixel
        return cls(level, box, 1 if microns >= OVERVIEW_MICRONS and level > 0 else LINE_PX, filled)

    @property
    def mask_box(self) -> Box:
        """The mask pixels that `read` looks at."""
        return self.box.grow(MARGIN).scaled(2.0**self.level)

    def read(self, mask: Raster) -> Bytes2D:
        """With a `MARGIN` around the box. The mask's last pixels repeat past its edge, which is thus no outline."""
        wanted = self.box.grow(MARGIN)
        step, repeats = 2 ** max(self.level, 0), 2 ** max(-self.level, 0)
        grid = mask.size.reduced(step)
        columns = np.clip(np.arange(wanted.left, wanted.right) // repeats, 0, grid.width - 1)
        rows = np.clip(np.arange(wanted.top, wanted.bottom) // repeats, 0, grid.height - 1)
        cells = Box(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
        pixels = mask.read(cells) if step == 1 else _read_reduced(mask, cells, step)
        return pixels if cells == wanted else pixels.take(columns - cells.left, axis=1).take(rows - cells.top, axis=0)

    def edge(self, area: Bytes2D, *, outside: bool = False) -> NDArray[np.bool_]:
        """A line just inside, or just outside, a 0/1 area that `read` gave."""
        brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * self.line_px + 1,) * 2)
        return np.asarray(inner((cv2.dilate if outside else cv2.erode)(area, brush) != area))

    def stripes(self, period: int) -> NDArray[np.bool_]:
        """Diagonal, and unbroken from tile to tile."""
        diagonals = np.arange(self.box.width + self.box.height - 1) + self.box.left + self.box.top
        return np.lib.stride_tricks.sliding_window_view(diagonals % period < 2, self.box.width)


@dataclass(frozen=True)
class Overlay:
    values: Bytes2D
    palette: Palette
    key: Mapping[int, str] = field(default_factory=dict)
    """What a figure's legend calls those of the values that it names."""

    def picture(self) -> Picture.Image:
        picture = Picture.fromarray(np.ascontiguousarray(self.values))
        picture.putpalette(self.palette.tobytes(), "RGBA")
        return picture

    def png(self) -> bytes:
        encoded = io.BytesIO()
        self.picture().save(encoded, "PNG", compress_level=1)
        return encoded.getvalue()


def level_downsample(scene: Scene, level: int) -> float:
    """The image's pixels across one pixel of a tile."""
    return 2.0**level * scene.image.mask_downsample


def inner(pixels: NDArray[np.generic]) -> Bytes2D:
    """Without the margin."""
    return pixels[MARGIN:-MARGIN, MARGIN:-MARGIN]  # type: ignore[return-value]


def outlined(window: Window, area: Bytes2D, colour: tuple[int, int, int]) -> Overlay:
    """The line lies outside the area and the truth's inside, so that both show where they agree."""
    values = inner(area) * np.uint8(window.filled)
    values[window.edge(area, outside=True)] = 2
    return Overlay(values, np.array([CLEAR, (*colour, 60), (*colour, 255)], np.uint8))


def prediction_layer(scene: Scene, window: Window) -> Overlay | None:
    predicted = scene.predicted()
    if predicted is None:
        return None
    area = window.read(predicted) & np.uint8(EPITHELIUM)
    overlay = outlined(window, area, GREEN)
    if (kinds := scene.predicted_kinds()) and kinds.raster.chunks:
        glands = kinds.is_glandular(window.box, level_downsample(scene, window.level))
        glands &= inner(area) > 0
        # In two tones, as either alone is lost on some stain.
        overlay.values[glands & window.stripes(8)] = len(overlay.palette)
        overlay.values[glands & window.stripes(16)] = len(overlay.palette) + 1
    hatching = np.array([(255, 255, 255, 170), (*Label.GLANDULAR.colour, 220)], np.uint8)
    key = {2: "Prediction", len(overlay.palette) + 1: "Predicted glandular"}
    return Overlay(overlay.values, np.vstack([overlay.palette, hatching]), key)


def truth_layer(scene: Scene, window: Window) -> Overlay:
    flags = window.read(scene.desk.working_mask(window.mask_box))
    area, ignored, reviewed = flags & np.uint8(EPITHELIUM), flags & np.uint8(IGNORED), ~flags & np.uint8(UNREVIEWED)
    values = inner(area) * np.uint8(window.filled)
    if (codes := label_codes(flags)).any():
        _draw_labels(values, codes, window)
    if ignored.any():
        values[inner(ignored) > 0] = 2
        values[(inner(ignored) > 0) & window.stripes(8) | window.edge(ignored)] = 3
    values[window.edge(area)] = 4
    if not reviewed.all():
        # What is drawn outside the reviewed regions does not count yet, and is dashed.
        rows, columns = np.divmod(np.flatnonzero((values == 4) & (inner(reviewed) == 0)), window.box.width)
        gaps = ((rows + window.box.top) // 4 % 3 == 0) ^ ((columns + window.box.left) // 4 % 3 == 0)
        values[rows[gaps], columns[gaps]] = 5
        values[window.edge(reviewed)] = 6
    palette = [
        CLEAR,
        (*BLUE, 70),
        (90, 90, 90, 70),
        (50, 50, 50, 200),
        (*BLUE, 255),
        (255, 255, 255, 220),
        (*AMBER, 255),
        # Plain squamous epithelium is most of what there is, and its cells are left clear to look at.
        *((*label.colour, 130 if window.filled else 0 if label == Label.SQUAMOUS else 60) for label in Label),
        *((*label.colour, 235) for label in Label),
    ]
    # A label's band is its last colour in the palette.
    bands = dict(enumerate(Label, len(palette) - len(Label)))
    return Overlay(values, np.array(palette, np.uint8), {4: "Truth", **bands, 3: "Ignored", 6: "Reviewed region"})


def _draw_labels(values: Bytes2D, codes: Bytes2D, window: Window) -> None:
    """Each label is a tint, with a solid band along its border. They follow the truth's own seven palette values."""
    brush = cv2.getStructuringElement(cv2.MORPH_RECT, (2 * (3 * window.line_px - 1) + 1,) * 2)
    is_band = inner(cv2.morphologyEx(codes, cv2.MORPH_GRADIENT, brush)) > 0
    np.copyto(values, inner(codes) + np.uint8(6) + is_band * np.uint8(len(Label)), where=inner(codes) > 0)


def error_layer(scene: Scene, window: Window) -> Overlay | None:
    predicted = scene.predicted()
    if predicted is None or scene.desk.state().origin is None:
        return None
    marked, flags = inner(window.read(predicted)), inner(window.read(scene.compared_outline(window.mask_box)))
    wrong = ((marked ^ flags) & EPITHELIUM) * (flags & UNKNOWN == 0)
    palette = np.array([CLEAR, (255, 40, 0, 150), (255, 235, 0, 170)], np.uint8)
    return Overlay(wrong << (flags & EPITHELIUM), palette, {1: "Wrongly marked", 2: "Missed"})


def probability_layer(scene: Scene, window: Window) -> Overlay | None:
    if scene.prediction is None:
        return None
    downsample = level_downsample(scene, window.level)
    values = probability_map(scene.workspace, scene.prediction).read(window.box, downsample) >> np.uint8(2)
    return Overlay(values, _heat(), {round(share * 63): f"Probability {share:g}" for share in (0.1, 0.5, 0.9)})


LAYERS: dict[str, Callable[[Scene, Window], Overlay | None]] = {
    "probability": probability_layer,
    "errors": error_layer,
    "prediction": prediction_layer,
    "truth": truth_layer,
}


@lru_cache
def _heat() -> Palette:
    values = np.linspace(0, 255, 64).astype(np.uint8)
    colours = cv2.applyColorMap(values[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1]
    return np.column_stack([colours, np.clip((values - 8.0) * 3, 0, 165)]).astype(np.uint8)


def _read_reduced(mask: Raster, cells: Box, step: int) -> Bytes2D:
    """As `Raster.read`, but an overview need not unpack the whole slide again after each stroke."""
    pixels, side = np.full(cells.shape, mask.fill, np.uint8), CHUNK_SIDE // step
    keys = cells.scaled(1 / side)
    for (column, row), packed in mask.chunks.items():
        if keys.left <= column < keys.right and keys.top <= row < keys.bottom:
            size = mask.chunk_box((column, row)).size
            reduced = (_reduced_far if step >= 8 else _reduced_near)(packed, size, step)
            box = Box(column * side, row * side, column * side + reduced.shape[1], row * side + reduced.shape[0])
            shared = box.intersect(cells)
            pixels[shared.slices_in(cells)] = reduced[shared.slices_in(box)]
    return pixels


def _reduced(packed: bytes, size: Size, step: int) -> Bytes2D:
    columns, rows = (np.minimum(np.arange(0, side, step) + step // 2, side - 1) for side in size)
    return Raster(size, chunks={(0, 0): packed}).chunk((0, 0)).take(rows, axis=0).take(columns, axis=1)


_reduced_near = lru_cache(maxsize=512)(_reduced)
_reduced_far = lru_cache(maxsize=16_384)(_reduced)
