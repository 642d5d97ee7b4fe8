"""A strip laid out straight, with its base at the bottom."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from epith_core.geometry import Box
from epith_core.grading.curves import interpolated
from epith_core.grading.measurements import Segment
from epith_core.images.rgb import WHITE, Pixels
from epith_core.images.source import ImageSource


def straightened(image: ImageSource, segments: Sequence[Segment], width: int, most_height: int) -> list[Pixels]:
    """A picture for each segment, all of one height and in true proportions, with their surfaces in line.

    Side by side they are no wider than `width`.
    """
    thickest = max(np.hypot(*(segment.surface - segment.base).T).max() for segment in segments)
    pixel_px = max(sum(segment.length_px for segment in segments) / width, thickest / most_height)
    depths = (np.arange(math.ceil(thickest / pixel_px)) + 0.5)[:, None] * pixel_px
    downsample = 2 ** max(0, math.floor(math.log2(pixel_px)))
    pictures = []
    for segment in segments:
        chords = np.arange(len(segment.base), dtype=np.float64)
        columns = np.linspace(0, chords[-1], max(1, int(segment.length_px / pixel_px)))
        base, surface = (interpolated(side, chords, columns) for side in (segment.base, segment.surface))
        shares = depths / np.maximum(np.hypot(*(base - surface).T), 1e-9)
        points = (surface + shares.clip(0, 1)[..., None] * (base - surface)) / downsample
        box = Box.covering(*points.min(axis=(0, 1)), *points.max(axis=(0, 1))).grow(1)
        across, down = np.moveaxis(points - box[:2] - 0.5, 2, 0).astype(np.float32)
        picture = np.asarray(cv2.remap(image.read(box, downsample), across, down, cv2.INTER_LINEAR), np.uint8)
        picture[shares > 1] = WHITE
        pictures.append(picture)
    return pictures
