"""A picture for a paper or a talk: the tissue with its outlines, a key and a scale bar."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.masks.mask import is_epithelium, is_known
from epith_core.masks.raster import Bytes2D

RgbPicture = NDArray[np.uint8]
PREDICTION_COLOUR, TRUTH_COLOUR = (0, 190, 60), (0, 70, 255)
_BLACK, _WHITE, _HATCH = (0, 0, 0), (255, 255, 255), (110, 110, 110)
_NARROWEST_STRIP_PX = 600
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_outlines(tissue: RgbPicture, prediction: Bytes2D | None, truth: Bytes2D | None) -> RgbPicture:
    """Draw the prediction and the truth on tissue of the same shape. Unknown areas are hatched."""
    picture, line_px = tissue.copy(), max(2, round(max(tissue.shape) / 500))
    # One line lies inside its outline and the other outside, so both show where they agree.
    if prediction is not None:
        inside = is_epithelium(prediction)
        picture[inside & _near(~inside, line_px)] = PREDICTION_COLOUR
    if truth is not None:
        known, inside = is_known(truth), is_epithelium(truth)
        picture[~inside & known & _near(inside & known, line_px)] = TRUTH_COLOUR
        if not known.all():
            diagonals = np.add.outer(*(np.arange(side, dtype=np.int32) for side in known.shape))
            picture[~known & (diagonals % (8 * line_px) < line_px // 2 + 1)] = _HATCH
    return picture


def draw_overlay(
    tissue: RgbPicture, prediction: Bytes2D | None, truth: Bytes2D | None, units_per_pixel: float, unit: str
) -> RgbPicture:
    """The outlines, with the key and the bar in a strip below, where they hide no tissue."""
    shown = {
        ("Prediction", PREDICTION_COLOUR): prediction is not None,
        ("Ground truth", TRUTH_COLOUR): truth is not None,
        ("Unknown", _HATCH): truth is not None and not is_known(truth).all(),
    }
    key = [entry for entry in shown if shown[entry]]
    return with_legend(draw_outlines(tissue, prediction, truth), key, units_per_pixel, unit)


def with_legend(
    picture: RgbPicture, key: Sequence[tuple[str, tuple[int, ...]]], units_per_pixel: float | None, unit: str
) -> RgbPicture:
    """The picture over a strip with the key and, if it has a scale, a bar. A long key takes several rows."""
    width = max(picture.shape[1], _NARROWEST_STRIP_PX)
    em = width // 50
    size, row_px = cv2.getFontScaleFromHeight(_FONT, em), em * 3 // 2
    strip = np.full((em + row_px * (len(key) + 1), width, 3), _WHITE, np.uint8)
    middle, left, right = em * 5 // 4, em, width - em

    def text_width(text: str) -> int:
        return cv2.getTextSize(text, _FONT, size, 1)[0][0]

    def write(text: str, left: int) -> None:
        cv2.putText(strip, text, (left, middle + em * 3 // 8), _FONT, size, _BLACK, 1, cv2.LINE_AA)

    def bar(left: int, length: int, colour: tuple[int, ...]) -> None:
        strip[middle - em // 6 : middle + em // 6, left : left + length] = colour

    if units_per_pixel:
        length_px, label = scale_bar(width, units_per_pixel, unit)
        bar(right - length_px, length_px, _BLACK)
        right -= length_px + em // 2 + text_width(label)
        write(label, right)
    for text, colour in key:
        if left > em and left + 3 * em + text_width(text) > right:
            middle, left = middle + row_px, em
        bar(left, em * 3 // 2, colour)
        write(text, left + 2 * em)
        left += text_width(text) + em * 7 // 2
    if not (key or units_per_pixel):
        return picture
    padding = (0, 0), (0, width - picture.shape[1]), (0, 0)
    return np.concatenate([np.pad(picture, padding, constant_values=255), strip[: middle + em * 5 // 4]])


def scale_bar(width_px: int, units_per_pixel: float, unit: str) -> tuple[int, str]:
    """The length in pixels, and the label, of the longest round bar that takes at most a fifth of the width."""
    most = width_px * units_per_pixel / 5
    power = 10 ** math.floor(math.log10(most))
    length = max(step * power for step in (1, 2, 5) if step * power <= most * (1 + 1e-9))
    label = f"{length / 1000:g} mm" if unit == "µm" and length >= 1000 else f"{length:g} {unit}"
    return round(length / units_per_pixel), label


def _near(pixels: NDArray[np.bool_], radius_px: int) -> NDArray[np.bool_]:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return cv2.dilate(pixels.view(np.uint8), disc) > 0
