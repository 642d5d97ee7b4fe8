import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def picture():
    """Smooth colours that JPEG keeps well, with no symmetry, on sides that no tile divides."""
    coarse = np.random.default_rng(0).integers(0, 256, (9, 13, 3), np.uint8)
    pixels = cv2.resize(coarse, (403, 301), interpolation=cv2.INTER_CUBIC)
    pixels.flags.writeable = False
    return pixels
