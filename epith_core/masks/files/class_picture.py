"""A mask kept as a picture whose values or colours are its classes."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from epith_core.errors import InputError
from epith_core.geometry import Box
from epith_core.masks.files.class_pixels import ClassPixels, Codes
from epith_core.masks.files.class_values import Histogram, histogram, name_values
from epith_core.masks.files.classes import BLACK, WHITE, ClassRoles, Role
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.mask import EPITHELIUM, IGNORED
from epith_core.masks.raster import CHUNK_SIDE, Raster
from epith_core.scale import is_slide

_FLAGS = {Role.EPITHELIUM: EPITHELIUM, Role.IGNORED: IGNORED, Role.LEFT_OUT: IGNORED}


class ClassPicture:
    is_picture: ClassVar[bool] = True

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._pixels = ClassPixels(path)
        self.size = self._pixels.size
        found = histogram(self._pixels.bands())
        names = self._name_codes(found) if found else None
        if found is None or names is None:
            raise InputError(f"{path.name} looks like a photograph, not a mask with a flat colour for each class.")
        self._codes, self._names = found.codes, names
        self.classes = tuple(dict.fromkeys(names))

    def check(self, grid: MaskGrid) -> list[str]:
        factor = self._reduction(grid)
        return [f"{self.name} is {factor} times smaller than its image, and is enlarged."] * (factor > grid.downsample)

    def draw(self, grid: MaskGrid, roles: ClassRoles, complete: bool) -> Raster:
        factor = self._reduction(grid)
        flags = np.array([_FLAGS.get(roles.of(name), 0) for name in self._names], np.uint8)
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
        if palette is None:
            return name_values(self._pixels.levels(found.codes), found, self._pixels.is_lossy)
        # An optimiser stores black and white, or a soft edge, under any indices. Otherwise they are the classes.
        by_look = name_values(palette[found.codes].astype(np.float64), found, False)
        if by_look is None:
            return None
        if set(by_look) == {BLACK, WHITE} or np.unique(palette.sum(axis=1)).tolist() == [0, 3 * 255]:
            return by_look
        return [str(index) for index in found.codes]

    def _reduction(self, grid: MaskGrid) -> int:
        """Image pixels to one of this file's. A slide's levels are rounded either way; a picture's must be exact."""
        if self.size == grid.size:
            return grid.downsample
        factor = max(1, round(max(grid.image_size) / max(self.size)))
        slack = factor if is_slide(grid.image_size) else 1
        if any(abs(side * factor - whole) >= slack for side, whole in zip(self.size, grid.image_size, strict=True)):
            raise InputError(
                f"{self.name} is {self.size.width} × {self.size.height} px, but its image is "
                f"{grid.image_size.width} × {grid.image_size.height} px. Export the mask at the image's size."
            )
        return factor
