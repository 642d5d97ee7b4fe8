"""A drawn picture with the extremes of stained tissue, on which a network's ranges are found and checked."""

import cv2
import numpy as np

from epith_core.images.rgb import Pixels

SIDE = 224
STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
"""The optical density of haematoxylin, and of eosin, in red, green and blue."""


def probe_picture(seed: int = 0) -> Pixels:
    random = np.random.default_rng(seed)

    def field(width: float, height: float = 0) -> np.ndarray:
        noise = cv2.GaussianBlur(random.standard_normal((SIDE, SIDE), np.float32), (0, 0), width, sigmaY=height)
        return np.asarray((noise - noise.mean()) / noise.std())

    nuclei = np.where(field(12) > 0, field(1.2), field(2.2)) + 0.8 * field(10) > 0.7
    fibres = np.where(field(14) > 0, field(0.6, 4), field(4, 0.6))
    haematoxylin = nuclei * (1.3 + 0.4 * field(16) + 0.2 * field(0.6)) + 0.15
    eosin = 0.55 + 0.3 * field(14) + 0.25 * fibres * (field(16) > 0)
    density = np.dstack([haematoxylin, eosin]).clip(0) @ STAINS * (field(11) < 0.8)[..., None]
    return np.asarray(250 * np.exp(-cv2.GaussianBlur(density, (0, 0), 0.5)), np.uint8)
