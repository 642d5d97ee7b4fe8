"""Where a mask lies on its image."""

from dataclasses import dataclass

from epith_core.geometry import Size


@dataclass(frozen=True)
class MaskGrid:
    image_size: Size
    downsample: int = 1
    bounds_origin: tuple[int, int] = (0, 0)
    """The corner of a slide's scanned area, from which QuPath counts."""

    @property
    def size(self) -> Size:
        return self.image_size.reduced(self.downsample)
