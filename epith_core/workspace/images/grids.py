"""Where an image's masks lie on it, as mask files need to know."""

from typing import TYPE_CHECKING

from epith_core.masks.files.grid import MaskGrid
from epith_core.scale import Scale, ScaleOrigin, mask_downsample

if TYPE_CHECKING:  # Commands that store nothing start sooner without SQLAlchemy.
    from epith_core.images.source import ImageSource
    from epith_core.store.tables import Image


def mask_grid(image: "Image") -> MaskGrid:
    return MaskGrid(image.size, image.mask_downsample, (image.origin_x, image.origin_y))


def scale_and_grid(source: "ImageSource", typed: Scale | None = None) -> tuple[Scale, MaskGrid]:
    """Those that a file would get on import."""
    scale = Scale(source.microns_per_pixel, source.magnification, ScaleOrigin.METADATA).overridden_by(typed)
    return scale, MaskGrid(source.size, mask_downsample(source.size, scale), source.bounds_origin)
