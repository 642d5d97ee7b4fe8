"""A mask kept as a picture whose values or colours are its classes."""

import re
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from epith_core.errors import InputError
from epith_core.geometry import Box, Size
from epith_core.masks.files.class_pixels import ClassPixels, Codes
from epith_core.masks.files.class_values import Histogram, histogram, name_values
from epith_core.masks.files.classes import BLACK, WHITE, ClassRoles, PaletteIndex, Role
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.label_values import classes_of
from epith_core.masks.mask import EPITHELIUM, IGNORED, label_bits
from epith_core.masks.raster import CHUNK_SIDE, Raster

_FLAGS = {Role.EPITHELIUM: EPITHELIUM, Role.IGNORED: IGNORED, Role.LEFT_OUT: IGNORED}


class ClassPicture:
    is_picture: ClassVar[bool] = True
    complete = True

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._pixels = ClassPixels(path)
        self.size = self._pixels.size
        found = histogram(self._pixels.bands())
        names = self._name_codes(found) if found else None
        if found is None or names is None:
            raise InputError(f"{path.name} looks like a photograph, not a mask with a flat colour for each class.")
        labels = _cvat_labels(path)
        self._codes, self._names = found.codes, [labels.get(name, name) for name in names]
        self.classes = tuple(dict.fromkeys(self._names))
        self.value_count = len(found.codes)

    def check(self, grid: MaskGrid) -> list[str]:
        notices = grid.turning_notices(self.name, **self._fits(grid))
        if (factor := self._reduction(self._drawn_on(grid))) > grid.downsample:
            notices.append(f"{self.name} is {factor} times smaller than its image, and is enlarged.")
        if self._pixels.is_shown_inverted:
            notices.append(f"{self.name} is shown inverted, as ImageJ's masks are: its black is taken as the object.")
        return notices

    def draw(self, grid: MaskGrid, roles: ClassRoles, complete: bool) -> Raster:
        drawn_on = self._drawn_on(grid)
        mask = self._draw_unturned(drawn_on, roles)
        return mask if drawn_on is grid else Raster.from_array(grid.orientation.upright_pixels(mask.read()))

    def _fits(self, grid: MaskGrid) -> dict[str, bool]:
        # A mask with an orientation of its own has been turned upright by it.
        fits_stored = not self._pixels.was_turned and _factor(self.size, grid.stored_size) is not None
        return {"fits_upright": _factor(self.size, grid.image_size) is not None, "fits_stored": fits_stored}

    def _drawn_on(self, grid: MaskGrid) -> MaskGrid:
        is_unturned = grid.orientation.is_turned and grid.is_unturned(**self._fits(grid))
        return replace(grid, image_size=grid.stored_size) if is_unturned else grid

    def _draw_unturned(self, grid: MaskGrid, roles: ClassRoles) -> Raster:
        factor = self._reduction(grid)
        flags = np.array(
            [_FLAGS.get(roles.of(name), 0) | label_bits(roles.label_of(name)) for name in self._names], np.uint8
        )
        columns, rows = (
            np.minimum((np.arange(cells) * grid.downsample + grid.downsample // 2) // factor, side - 1)
            for cells, side in zip(grid.size, self.size, strict=True)
        )
        mask, band_top = Raster(grid.size), 0
        for band in self._pixels.bands():
            first, stop = np.searchsorted(rows, [band_top, band_top + len(band)]).tolist()
            for top in range(first, stop, CHUNK_SIDE):
                box = Box(0, top, grid.size.width, min(top + CHUNK_SIDE, stop))
                codes = band[rows[box.top : box.bottom] - band_top]
                mask.write(box, self._look_up(flags, codes if self.size == grid.size else codes[:, columns]))
            band_top += len(band)
        return mask

    def _look_up(self, flags: NDArray[np.uint8], codes: Codes) -> NDArray[np.uint8]:
        if len(flags) == 2:
            return (codes == self._codes[1]) * (flags[0] ^ flags[1]) ^ flags[0]  # type: ignore[no-any-return]
        return flags[np.searchsorted(self._codes, codes)]

    def _name_codes(self, found: Histogram) -> list[str] | None:
        palette = self._pixels.palette
        levels = self._pixels.levels(found.codes) if palette is None else palette[found.codes].astype(np.float64)
        if own := classes_of(levels):
            return own
        if palette is None:
            return name_values(levels, found, self._pixels.is_lossy)
        # An optimiser stores black and white, or a soft edge, under any indices. Otherwise they are the classes.
        by_look = name_values(levels, found, False)
        if by_look is None:
            return None
        if set(by_look) == {BLACK, WHITE} or np.unique(palette.sum(axis=1)).tolist() == [0, 3 * 255]:
            return by_look
        if BLACK in by_look[1:] and by_look[0] != BLACK and len(by_look) == 2:  # The background is not index 0.
            return by_look
        return [PaletteIndex(index) for index in found.codes]

    def _reduction(self, grid: MaskGrid) -> int:
        """Image pixels to one of this file's."""
        factor = grid.downsample if self.size == grid.size else _factor(self.size, grid.image_size)
        if factor is None:
            raise InputError(
                f"{self.name} is {self.size.width} × {self.size.height} px, but its image is "
                f"{grid.image_size.width} × {grid.image_size.height} px. Export the mask at the image's size."
            )
        return factor


def _factor(reduced: Size, whole: Size) -> int | None:
    """The whole number by which a size was divided, and then rounded either way."""
    ratio = max(whole) / max(reduced)
    for factor in dict.fromkeys([max(1, round(ratio)), int(ratio), int(ratio) + 1]):
        if all(abs(small * factor - side) < factor for small, side in zip(reduced, whole, strict=True)):
            return factor
    return None


def _cvat_labels(path: Path) -> dict[str, str]:
    """The names of the colours, which CVAT lists beside its folder of masks as `name:red,green,blue::`."""
    listing = path.parent.with_name("labelmap.txt") if path.parent.name == "SegmentationClass" else None
    if listing is None or not listing.is_file():
        return {}
    lines = re.findall(r"^([^#:\n]+):(\d+),(\d+),(\d+):", listing.read_text("utf-8", "replace"), re.MULTILINE)
    return {"#" + "".join(f"{int(level):02x}" for level in colour): name.strip() for name, *colour in lines}
