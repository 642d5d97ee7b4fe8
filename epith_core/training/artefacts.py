"""What real pictures have and the training sets lack, drawn onto a crop: ink, marks, stains, pale or crowded cells."""

import string

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.images.rgb import Pixels
from epith_core.masks.raster import Bytes2D
from epith_core.training.recipes import Augmentation
from epith_core.training.regions import EPITHELIUM, OTHER, SQUAMOUS, UNLABELLED

DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]], np.float32)
"""The optical densities of haematoxylin, eosin and DAB (Ruifrok and Johnston 2001)."""
OPAQUE_DENSITY = 1.6
"""Under ink this dense in every colour, nobody can tell whether there is epithelium."""
_DENSITIES = -np.log(np.arange(4, 260, dtype=np.float32) / 259)

Floats = NDArray[np.float32]


def add_artefacts(crop: Pixels, labels: Bytes2D, changes: Augmentation, random: np.random.Generator) -> None:
    """Changes both in place."""
    for share, change in (
        (changes.crowded_share, _crowd_nuclei),
        (changes.cleared_share, _clear_cytoplasm),
        (changes.other_stain_share, _replace_eosin),
        (changes.marked_share, _add_ink),
        (changes.marked_share, _burn_in_marks),
    ):
        if share and random.random() < share:
            change(crop, labels, random)


def _crowd_nuclei(crop: Pixels, labels: Bytes2D, random: np.random.Generator) -> None:
    """Lays shifted copies of a tissue over itself. Stroma gets them too, so that crowding alone cannot decide."""
    original = crop.copy()
    chosen = labels >= (OTHER if random.random() < 0.3 else EPITHELIUM)
    for shift in random.integers(-14, 15, (random.integers(1, 5), 2)).tolist():
        same = chosen & (np.roll(labels, shift, (0, 1)) == labels)
        cv2.copyTo(cv2.min(crop, np.roll(original, shift, (0, 1))), same.view(np.uint8), crop)


def _clear_cytoplasm(crop: Pixels, labels: Bytes2D, random: np.random.Generator) -> None:
    """Washes out the even colour in a patch, and leaves nuclei and cell borders. Mostly in squamous epithelium."""
    density = _density(crop)
    patch = _patches(len(crop), random)
    if (labels == SQUAMOUS).any():
        patch *= cv2.blur((labels == SQUAMOUS).astype(np.float32), (5, 5))
    even = cv2.blur(cv2.erode(density, np.ones((3, 3), np.uint8)), (7, 7))
    _paint(crop, density - np.float32(random.uniform(0.6, 1.05)) * cv2.merge([patch] * 3) * even)


def _replace_eosin(crop: Pixels, labels: Bytes2D, random: np.random.Generator) -> None:
    """An immunostain colours the epithelium, the stroma or patches of both, so its colour alone must not decide."""
    density = _density(crop)
    amounts = np.asarray(cv2.transform(density, np.linalg.pinv(DYES[:2]).T), np.float32).clip(0)
    dye = DYES[2] if random.random() < 0.7 else random.dirichlet(np.ones(3)).astype(np.float32) * 1.6
    choices = (labels >= EPITHELIUM, labels == OTHER, _patches(len(crop), random), np.ones_like(labels))
    stained = cv2.blur(choices[random.choice(4, p=(0.4, 0.15, 0.25, 0.2))].astype(np.float32), (5, 5))
    nuclei, cytoplasm = amounts[..., 0], amounts[..., 1] + 0.4 * amounts[..., 0]
    counterstain = random.uniform(0.3, 1) * nuclei + random.uniform(0, 0.2) * cytoplasm
    second = cytoplasm * (0.05 + random.uniform(0.5, 2.5) * stained)
    _paint(crop, _dyed(counterstain, DYES[0]) + _dyed(second, dye))


def _add_ink(crop: Pixels, labels: Bytes2D, random: np.random.Generator) -> None:
    """A pen's stroke on the coverslip, out of focus, or a blot of margin ink."""
    side = len(crop)
    if random.random() < 0.75:
        ends = random.integers(-side // 2, 3 * side // 2, (2, 2))
        path = np.array([ends[0], random.integers(0, side, 2), ends[1]], np.int32)
        cover = np.zeros((side, side), np.float32)
        cv2.polylines(cover, [path], False, 1, int(side * random.uniform(0.08, 1.2)))
        softness = 1 + int(side * 0.2 * random.random() ** 2)
        cover = np.asarray(cv2.blur(cv2.blur(cover, (softness,) * 2), (softness,) * 2), np.float32)
    else:
        cover = (4 * _noise(side, 8, random) + _noise(side, 40, random) - 2).clip(0, 1)
    hue = random.uniform(0.75, 1, 3) if random.random() < 0.35 else random.random(3)
    ink = (random.uniform(0.6, 2.6) * hue / hue.max()).astype(np.float32)
    labels[(cover * ink.min() > OPAQUE_DENSITY) & (labels >= EPITHELIUM)] = UNLABELLED
    _paint(crop, _density(crop) + _dyed(cover, ink))


def _burn_in_marks(crop: Pixels, _labels: Bytes2D, random: np.random.Generator) -> None:
    """Scale bars, arrows, rings and letters. They are thin, so the outline carries on beneath them."""
    side = len(crop)
    for _ in range(random.integers(1, 4)):
        colour = (255 * random.integers(0, 2, 3) if random.random() < 0.6 else random.integers(0, 256, 3)).tolist()
        start, end = random.integers(0, side, (2, 2)).tolist()
        width = int(random.integers(1, max(3, side // 20)))
        match random.integers(4):
            case 0:
                cv2.rectangle(crop, start, (end[0], start[1] + 2 * width), colour, cv2.FILLED)
            case 1:
                cv2.arrowedLine(crop, start, end, colour, width, cv2.LINE_AA, tipLength=0.25)
            case 2:
                cv2.circle(crop, start, 4 + end[0] // 2, colour, (width + 1) // 2, cv2.LINE_AA)
            case _:
                text = "".join(random.choice(list(string.ascii_letters + string.digits), random.integers(1, 8)))
                size = side * random.uniform(0.002, 0.01)
                cv2.putText(crop, text, start, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1 + width // 3, cv2.LINE_AA)


def _noise(side: int, waves: int, random: np.random.Generator) -> Floats:
    coarse = random.standard_normal((waves, waves), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def _patches(side: int, random: np.random.Generator) -> Floats:
    """Soft patches of 1 that cover about half of a crop."""
    return (0.6 + _noise(side, 3, random)).clip(0, 1)


def _dyed(amounts: NDArray[np.floating], dye: Floats) -> Floats:
    """Broadcasting along an axis of three takes several times as long."""
    return np.asarray(cv2.merge([amounts * each for each in dye]), np.float32)


def _density(crop: Pixels) -> Floats:
    return np.asarray(cv2.LUT(crop, _DENSITIES), np.float32)


def _paint(crop: Pixels, density: NDArray[np.floating]) -> None:
    crop[:] = (259 * np.exp(-density.clip(0.02)) - 4).clip(0, 255)
