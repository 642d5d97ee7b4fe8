import io

import numpy as np
import pytest
from PIL import Image

from epith_core.masks.files.png import picture_png


@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (1, 4, 3), (33, 20, 3)])
def test_another_program_reads_the_same_pixels(shape):
    mirrored = np.random.default_rng(0).integers(0, 256, shape, np.uint8)[:, ::-1]
    assert np.array_equal(Image.open(io.BytesIO(picture_png(mirrored))), mirrored)
