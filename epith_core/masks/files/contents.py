"""What every kind of mask file offers once it is open."""

from typing import ClassVar, Protocol

from epith_core.geometry import Size
from epith_core.masks.files.classes import ClassRoles
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.raster import Raster


class MaskFile(Protocol):
    """One image's mask. A file may hold several."""

    name: str
    is_picture: ClassVar[bool]

    @property
    def size(self) -> Size:
        """A mask picture's size, or the extent of the outlines."""

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def complete(self) -> bool | None:
        """Whether it covers all the epithelium; None if it does not say."""

    def check(self, grid: MaskGrid) -> list[str]:
        """What the user should know about using it on that image. Raises `InputError` if it does not fit."""

    def draw(self, grid: MaskGrid, roles: ClassRoles, complete: bool) -> Raster:
        """The mask, with its flags. Unless outlines are `complete`, what lies outside them is unreviewed."""
