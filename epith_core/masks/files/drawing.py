"""A mask kept as classified outlines, whichever program drew them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import shapely
from numpy.typing import ArrayLike

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.chunkwise import combine
from epith_core.masks.files.classes import ClassRoles, Role
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNREVIEWED
from epith_core.masks.outlines import to_raster
from epith_core.masks.raster import Raster

POINTS_AND_LINES = "points and lines"
_FARTHEST_PX = 1e9


@dataclass
class Drawing:
    is_picture: ClassVar[bool] = False
    name: str
    from_bounds: bool
    """Its coordinates count from the corner of the slide's scanned area, not the slide's own."""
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
        shapes = self._placed(self.all_shapes, grid)
        if not shapes and self.passed_over:
            raise InputError(f"{self.name} has only points and lines. Epithelium must be drawn as closed outlines.")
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
        for class_name, shapes in self.shapes.items():
            by_role[roles.of(class_name)] += self._placed(shapes, grid)
        epithelium = to_raster(without_smaller(by_role[Role.EPITHELIUM], by_role[Role.OTHER]), grid.size, EPITHELIUM)
        mask = combine(np.bitwise_or, epithelium, to_raster(by_role[Role.IGNORED], grid.size, IGNORED))
        if complete and not by_role[Role.REVIEWED]:
            return mask
        # A hole cut out of epithelium was a decision too. One in another class may hold anything.
        filled = [shapely.Polygon(part.exterior) for part in shapely.get_parts(by_role[Role.EPITHELIUM])]
        reviewed = by_role[Role.REVIEWED] or filled + by_role[Role.OTHER]
        return combine(lambda flags, seen: flags | seen ^ UNREVIEWED, mask, to_raster(reviewed, grid.size, UNREVIEWED))

    def _placed(self, shapes: list[shapely.Geometry], grid: MaskGrid) -> list[shapely.Geometry]:
        origin = grid.bounds_origin if self.from_bounds else (0, 0)
        return list(shapely.transform(shapes, lambda points: (points + origin) / grid.downsample))


def area_within(rings: Sequence[ArrayLike]) -> shapely.Geometry:
    """The valid area of a shell and its holes, which may cross themselves. Raises `ValueError` for bad coordinates."""
    arrays = [np.array(ring, np.float64, ndmin=2)[:, :2] for ring in rings]
    if not all((np.abs(ring) < _FARTHEST_PX).all() for ring in arrays):
        raise ValueError("a coordinate is not a place on any image")
    if not arrays or len(arrays[0]) < 3:
        return shapely.Polygon()
    polygon = shapely.Polygon(arrays[0], [hole for hole in arrays[1:] if len(hole) >= 3])
    return polygon if polygon.is_valid else shapely.make_valid(polygon, method="structure", keep_collapsed=False)


def without_smaller(shapes: list[shapely.Geometry], cutters: list[shapely.Geometry]) -> list[shapely.Geometry]:
    """Cut smaller outlines out of those that they overlap: they are gaps in an area, or islands in a gap."""
    if not cutters:
        return shapes
    tree, areas = shapely.STRtree(cutters), shapely.area(cutters)
    remaining = []
    for shape in shapes:
        near = tree.query(shape, predicate="intersects")
        smaller = tree.geometries[near[areas[near] < shape.area]]
        remaining.append(shape.difference(shapely.union_all(smaller)) if len(smaller) else shape)
    return remaining
