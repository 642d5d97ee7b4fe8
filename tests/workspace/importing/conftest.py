import numpy as np
import pytest
from PIL import Image

from tests.samples import tissue


@pytest.fixture
def lab(tmp_path):
    """Writes a picture, and any masks of it, into a folder. Returns the mask."""
    seeds = iter(range(1000))

    def write(image, *masks):
        pixels, band = tissue(64, 48, next(seeds))
        for name, content in [(image, pixels), *((mask, band * np.uint8(255)) for mask in masks)]:
            if name:
                (write.folder / name).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(content).save(write.folder / name)
        return band

    write.folder = tmp_path / "lab"
    return write
