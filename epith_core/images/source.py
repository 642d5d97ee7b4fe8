"""The one interface through which every picture and slide is read."""

from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.orientation import Orientation


class ImageSource(Protocol):
    """An upright 8-bit RGB image. It may be read from several threads at once. A `with` block closes it."""

    @property
    def size(self) -> Size: ...

    @property
    def microns_per_pixel(self) -> float | None:
        """The scale that the file states, if it states a believable one."""

    @property
    def scale_is_bare(self) -> bool:
        """Whether that scale is only a resolution tag, which may as well be the pitch of a camera's sensor."""

    @property
    def orientation(self) -> Orientation:
        """How the file's pixels were turned to be upright."""

    @property
    def magnification(self) -> float | None:
        """The objective's power, if the file states it. Microns win over it."""

    @property
    def bounds_origin(self) -> tuple[int, int]:
        """The corner of a slide's scanned area, from which QuPath counts; (0, 0) for most files."""

    def read(self, box: Box, downsample: float = 1.0) -> NDArray[np.uint8]:
        """Rows × columns × RGB of `box`, which is in the grid `size.reduced(downsample)`; white outside the image.

        A cell has the same value whichever box it is read in.
        """

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *error: object) -> None: ...
