"""From RGB pixels to a network's input, the same way in training and in inference."""

import torch
from torch import Tensor

from epith_core.networks.card import CENTRE, SPREAD, ModelCard


def network_input(rgb: Tensor, card: ModelCard, brightest: float | Tensor = 255.0) -> Tensor:
    """N × 3 × H × W of 0 to 255, in any type, as float32 with three channels for each of the card's colour spaces.

    `brightest` is the image's `brightest_value`.
    """
    values = rgb.float()
    if card.normalisation == "brightest":
        values = values * (255 / brightest)
    if card.colour_spaces != ("rgb",):
        values = 255 * torch.cat([_CONVERSIONS[space](values / 255) for space in card.colour_spaces], 1)
    return (values - CENTRE) / SPREAD if card.normalisation == "centred" else values / 255


def _lab(rgb: Tensor) -> Tensor:
    red, green, blue = torch.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92).unbind(1)
    white_relative = (
        0.433953 * red + 0.376219 * green + 0.189828 * blue,
        0.212671 * red + 0.715160 * green + 0.072169 * blue,
        0.017758 * red + 0.109477 * green + 0.872766 * blue,
    )
    x, y, z = (torch.where(each > 0.008856, each ** (1 / 3), 7.787 * each + 16 / 116) for each in white_relative)
    return torch.stack([1.16 * y - 0.16, (500 * (x - y) + 128) / 255, (200 * (y - z) + 128) / 255], 1)


def _hsv(rgb: Tensor) -> Tensor:
    red, green, blue = rgb.unbind(1)
    value = rgb.amax(1)
    chroma = value - rgb.amin(1)
    divisor = chroma.clamp(min=1e-6)
    not_red = torch.where(value == green, 2 + (blue - red) / divisor, 4 + (red - green) / divisor)
    hue = torch.where(value == red, (green - blue) / divisor, not_red) / 6 % 1
    return torch.stack([hue, chroma / value.clamp(min=1e-6), value], 1)


def _ycrcb(rgb: Tensor) -> Tensor:
    red, green, blue = rgb.unbind(1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return torch.stack([luma, 0.713 * (red - luma) + 0.5, 0.564 * (blue - luma) + 0.5], 1)


_CONVERSIONS = {"rgb": lambda rgb: rgb, "lab": _lab, "hsv": _hsv, "ycrcb": _ycrcb}
