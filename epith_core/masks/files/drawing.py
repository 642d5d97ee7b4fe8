"""A mask kept as classified outlines, whichever program drew them."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar

import numpy as np
import shapely

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.chunkwise import combine
from epith_core.masks.files.classes import ClassRoles, Role
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.shapes import Points, without_smaller
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNREVIEWED, apply_patch
from epith_core.masks.outlines import to_raster
from epith_core.masks.raster import Raster
from epith_core.masks.tools.operations import labelling

POINTS_AND_LINES = "points and lines"


class Frame(Enum):
    """What a program's coordinates count from."""

    STORED = auto()
    """The corner of the pixels as the file stores them, whatever its EXIF orientation."""
    SCANNED_AREA = auto()
    """Likewise, but on a slide the corner of its scanned area."""
    UPRIGHT = auto()
    BY_SIZE = auto()
    """Either, as many programs write the format. The image size that the file states may tell."""


@dataclass
class Drawing:
    is_picture: ClassVar[bool] = False
    name: str
    frame: Frame
    image_name: str = ""
    drawn_on: Size | None = None
    """The name and size of its image, where the file gives them."""
    complete: bool | None = None
    shapes: dict[str, list[shapely.Geometry]] = field(default_factory=dict)
    """Valid geometries by class, in image pixels."""
    passed_over: Counter[str] = field(default_factory=Counter)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.shapes)

    @property
    def size(self) -> Size:
        corners = shapely.get_coordinates(self.all_shapes)
        return Size(*np.ceil(corners.max(axis=0, initial=0)).astype(int).tolist())

    @property
    def all_shapes(self) -> list[shapely.Geometry]:
        return [shape for shapes in self.shapes.values() for shape in shapes]

    def add(self, class_name: str, shape: shapely.Geometry) -> None:
        if shape.is_empty:
            self.passed_over[POINTS_AND_LINES] += 1
        else:
            self.shapes.setdefault(class_name, []).append(shape)

    def check(self, grid: MaskGrid) -> list[str]:
        notices = [f"{self.name}: {what} passed over: {count:,}." for what, count in self.passed_over.items()]
        if self.drawn_on and self.drawn_on not in (grid.image_size, grid.stored_size):
            raise InputError(
                f"{self.name} was drawn on an image of {self.drawn_on.width} × {self.drawn_on.height} px, but this one "
                f"is {grid.image_size.width} × {grid.image_size.height} px. Import the image that was annotated."
            )
        if self.frame == Frame.BY_SIZE:
            notices += grid.turning_notices(self.name, **self._fits(grid))
        shapes = self._placed(self.all_shapes, grid)
        if not shapes and self.passed_over:
            what = " and ".join(self.passed_over)
            raise InputError(f"{self.name} has only {what}. Epithelium must be drawn as closed outlines.")
        if not shapes:
            return notices
        inside = shapely.area(shapely.intersection(shapes, shapely.box(*grid.size.box))).sum()
        outside_share = 1 - inside / shapely.area(shapes).sum()
        if outside_share > 0.5:
            raise InputError(
                f"{self.name} has outlines as far as {self.size.width} × {self.size.height} px, but its image is only "
                f"{grid.image_size.width} × {grid.image_size.height} px. Were they drawn on another image?"
            )
        if outside_share > 0.01:
            notices.append(f"{self.name}: {outside_share:.0%} of the outlined area is outside the image, and is cut.")
        return notices

    def draw(self, grid: MaskGrid, roles: ClassRoles, complete: bool) -> Raster:
        by_role: dict[Role, list[shapely.Geometry]] = {role: [] for role in Role}
        by_label: dict[Label, list[shapely.Geometry]] = {label: [] for label in Label}
        for class_name, shapes in self.shapes.items():
            placed = self._placed(shapes, grid)
            by_role[roles.of(class_name)] += placed
            if label := roles.label_of(class_name):
                by_label[label] += placed
        epithelium = to_raster(without_smaller(by_role[Role.EPITHELIUM], by_role[Role.OTHER]), grid.size, EPITHELIUM)
        _add_labels(epithelium, by_label)
        mask = combine(np.bitwise_or, epithelium, to_raster(by_role[Role.IGNORED], grid.size, IGNORED))
        if complete and not by_role[Role.REVIEWED]:
            return mask
        # A hole cut out of epithelium was a decision too. One in another class may hold anything.
        filled = [shapely.Polygon(part.exterior) for part in shapely.get_parts(by_role[Role.EPITHELIUM])]
        reviewed = by_role[Role.REVIEWED] or filled + by_role[Role.OTHER]
        return combine(lambda flags, seen: flags | seen ^ UNREVIEWED, mask, to_raster(reviewed, grid.size, UNREVIEWED))

    def _placed(self, shapes: list[shapely.Geometry], grid: MaskGrid) -> list[shapely.Geometry]:
        origin = grid.bounds_origin if self.frame == Frame.SCANNED_AREA else (0, 0)
        is_unturned = {
            Frame.UPRIGHT: self.drawn_on == grid.stored_size != grid.image_size,
            Frame.BY_SIZE: grid.is_unturned(**self._fits(grid)),
        }.get(self.frame, grid.orientation.is_turned)

        def on_grid(points: Points) -> Points:
            upright = grid.orientation.upright_points(points, grid.image_size) if is_unturned else points
            return (upright + origin) / grid.downsample

        return list(shapely.transform(shapes, on_grid))

    def _fits(self, grid: MaskGrid) -> dict[str, bool]:
        return {"fits_upright": self.drawn_on == grid.image_size, "fits_stored": self.drawn_on == grid.stored_size}


def _add_labels(mask: Raster, by_label: dict[Label, list[shapely.Geometry]]) -> None:
    """Where labels overlap, a grade beats a kind, and otherwise the smaller outline wins."""
    for label in sorted((label for label in Label if by_label[label]), key=lambda label: label.is_grade):
        rivals = [other for other in Label if other != label and other.is_grade == label.is_grade]
        shapes = without_smaller(by_label[label], [shape for other in rivals for shape in by_label[other]])
        apply_patch(mask, to_raster(shapes, mask.size, labelling(label)))
