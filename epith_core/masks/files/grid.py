"""Where a mask lies on its image."""

from dataclasses import dataclass, field

from epith_core.geometry import Size
from epith_core.orientation import Orientation


@dataclass(frozen=True)
class MaskGrid:
    image_size: Size
    downsample: int = 1
    bounds_origin: tuple[int, int] = (0, 0)
    """The corner of a slide's scanned area, from which QuPath counts."""
    orientation: Orientation = field(default_factory=Orientation)
    """How Epith has turned the image, which not every program does."""
    prefers_unturned: bool = False
    """How to take a mask that fits both the upright image and the pixels as they are stored."""

    @property
    def size(self) -> Size:
        return self.image_size.reduced(self.downsample)

    @property
    def stored_size(self) -> Size:
        return self.orientation.other_size(self.image_size)

    def is_unturned(self, *, fits_upright: bool, fits_stored: bool) -> bool:
        """Whether a mask whose program is not known was drawn on the pixels as they are stored."""
        return self.orientation.is_turned and fits_stored and (self.prefers_unturned or not fits_upright)

    def turning_notices(self, name: str, *, fits_upright: bool, fits_stored: bool) -> list[str]:
        if self.is_unturned(fits_upright=fits_upright, fits_stored=fits_stored):
            return [f"{name} is taken as drawn on the unturned picture, and is turned with it."]
        if self.orientation.is_turned and fits_stored:
            return [
                f"{name} is taken as upright. Its picture is turned by an EXIF tag: "
                "if it was drawn on the unturned picture, add --unturned-masks."
            ]
        return []
