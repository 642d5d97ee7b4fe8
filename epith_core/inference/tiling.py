"""What a network must see of an image, for its tiles to give what one pass over all of it would.

Boxes here are in the network's input pixels. For a network with blind cells, that one pass has a mirrored border.
"""

from dataclasses import dataclass

import cv2

from epith_core.geometry import Box, Size
from epith_core.images.levels import extended
from epith_core.images.rgb import Pixels
from epith_core.images.source import ImageSource
from epith_core.networks.tile_rules import TileRules


@dataclass(frozen=True)
class Tiling:
    image: Box
    alignment: int
    margin: int
    border: int

    @classmethod
    def of(cls, size: Size, rules: TileRules) -> Tiling:
        border = round_up(rules.blind_cells * rules.output_stride, rules.alignment)
        return cls(size.box, rules.alignment, rules.margin, border)

    @property
    def whole(self) -> Box:
        """The image, grown to sides that the network takes."""
        return Box(0, 0, round_up(self.image.right, self.alignment), round_up(self.image.bottom, self.alignment))

    def window(self, tile: Box) -> Box:
        """What the network must see to get `tile` right."""
        return tile.grow(self.margin).intersect(self.whole.grow(self.border))


def read_window(image: ImageSource, window: Box, downsample: float) -> Pixels:
    """Beyond its edges, the image is mirrored."""
    whole = image.size.reduced(downsample).box
    # The last tile of a network without a margin can be narrower than the mirror image that fills it up.
    left, top = (min(window[axis], 2 * whole[axis + 2] - window[axis + 2]) for axis in (0, 1))
    outer = window._replace(left=left, top=top)
    inside = outer.intersect(whole)
    pixels = image.read(inside, downsample)
    if inside == window:
        return pixels
    return extended(pixels, inside, outer, cv2.BORDER_REFLECT)[window.slices_in(outer)]


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step
