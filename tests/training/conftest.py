import pytest

from epith_core.images.pyramid import ArrayImage
from epith_core.masks.raster import Raster
from epith_core.training.samples import Sample
from tests.samples import tissue


@pytest.fixture(scope="session")
def sample_of():
    def build(seed=0, *, pixels=None, flags=None, microns_per_pixel=2.0, **labels):
        drawn, band = tissue(160, 120, seed)
        pixels, flags = drawn if pixels is None else pixels, band if flags is None else flags
        return Sample(lambda: ArrayImage(pixels), Raster.from_array(flags), 1, microns_per_pixel, **labels)

    return build
