"""Where a stored image's masks lie on it, as mask files need to know."""

from epith_core.masks.files.grid import MaskGrid
from epith_core.store.tables import Image


def mask_grid(image: Image) -> MaskGrid:
    return MaskGrid(image.size, image.mask_downsample, (image.origin_x, image.origin_y))
