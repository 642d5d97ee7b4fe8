"""The turn or flip that an EXIF or TIFF orientation, 1 to 8, asks for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Size


@dataclass(frozen=True)
class Orientation:
    """From the pixels as a file stores them to the upright picture: first the flips, then the transposition."""

    tag: int = 1

    @property
    def is_turned(self) -> bool:
        return 2 <= self.tag <= 8

    @property
    def flips_columns(self) -> bool:
        return self.tag in (2, 3, 7, 8)

    @property
    def flips_rows(self) -> bool:
        return self.tag in (3, 4, 6, 7)

    @property
    def transposes(self) -> bool:
        return 5 <= self.tag <= 8

    def other_size(self, size: Size) -> Size:
        """The stored size given the upright one, or the reverse."""
        return Size(size.height, size.width) if self.transposes else size

    def upright_pixels(self, stored: NDArray[Any]) -> NDArray[Any]:
        flipped = stored[:: -1 if self.flips_rows else 1, :: -1 if self.flips_columns else 1]
        return np.ascontiguousarray(flipped.swapaxes(0, 1) if self.transposes else flipped)

    def upright_points(self, stored: NDArray[Any], upright_size: Size) -> NDArray[Any]:
        """Points are rows of x and y."""
        flipped = self._flipped(stored, upright_size)
        return flipped[:, ::-1] if self.transposes else flipped

    def stored_points(self, upright: NDArray[Any], upright_size: Size) -> NDArray[Any]:
        return self._flipped(upright[:, ::-1] if self.transposes else upright, upright_size)

    def _flipped(self, points: NDArray[Any], upright_size: Size) -> NDArray[Any]:
        return np.where([self.flips_columns, self.flips_rows], self.other_size(upright_size) - points, points)
