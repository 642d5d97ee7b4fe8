"""Where an image's masks lie on it, as mask files need to know."""

from typing import TYPE_CHECKING

from epith_core.masks.files.grid import MaskGrid
from epith_core.orientation import Orientation
from epith_core.scale import Scale, is_slide, mask_downsample
from epith_core.workspace.images.file_scale import stated_scale, with_estimate

if TYPE_CHECKING:  # Commands that store nothing start sooner without SQLAlchemy.
    from epith_core.images.source import ImageSource
    from epith_core.store.tables import Image


def mask_grid(image: Image) -> MaskGrid:
    origin = image.origin_x, image.origin_y
    return MaskGrid(image.size, image.mask_downsample, origin, Orientation(image.orientation or 1))


def scale_and_grid(source: ImageSource, typed: Scale | None = None) -> tuple[Scale, MaskGrid]:
    """The scale and mask grid that a file gets on import. A slide's grid needs a scale, so one may be estimated."""
    scale = stated_scale(source, typed)
    if is_slide(source.size) and not scale.is_stated:
        scale = with_estimate(scale, source)
    return scale, MaskGrid(source.size, mask_downsample(source.size, scale), source.bounds_origin, source.orientation)
