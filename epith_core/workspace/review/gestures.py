"""The commands of the drawing tools, in image pixels, and the patch that each makes."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import shapely
from msgspec import Meta

from epith_core.geometry import Box
from epith_core.masks.components import object_at
from epith_core.masks.outlines import to_raster
from epith_core.masks.raster import Raster
from epith_core.masks.tools import brush, operations, tidy
from epith_core.masks.tools.polygons import DrawnPolygon, redraw
from epith_core.masks.tools.wand import wand
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.predictions.cached import origin_of
from epith_core.workspace.readings.drafts import DraftState
from epith_core.workspace.review.commands import Change, Coordinate, OutlineCommand, Path, Radius, SentId, SentPoint
from epith_core.workspace.review.fabric import FabricObject
from epith_core.workspace.review.scene import Scene

Quadrilateral = tuple[SentPoint, SentPoint, SentPoint, SentPoint]
"""A rectangle on screen, which is turned on the image if the view is."""


class Gesture(OutlineCommand, frozen=True):
    def prepare(self, scene: Scene) -> Change:
        patch = scene.labelled_like_neighbours(self.patch(scene))

        def change() -> Box | None:
            began = scene.begin_draft()
            state = self.store(scene, patch)
            # The draft knows only which chunks changed, and the viewer would draw the tiles around them again.
            return patch.size.box if began else state.changed and operations.bounds(patch)

        return change

    def patch(self, scene: Scene) -> Raster:
        raise NotImplementedError

    def store(self, scene: Scene, patch: Raster) -> DraftState:
        return scene.desk.apply(self.kind, patch)


class Brush(Gesture, tag="brush", frozen=True):
    points: Path
    radius: Radius
    erase: bool = False
    fill: bool = False

    def value(self) -> int:
        return operations.ERASE if self.erase else operations.ADD

    def patch(self, scene: Scene) -> Raster:
        points, radius = on_mask(scene, self.points), self.radius / scene.image.mask_downsample
        return brush.stroke(scene.image.mask_size, points, radius, self.value(), fill_loops=self.fill)


class Ignore(Brush, tag="ignore", frozen=True):
    def value(self) -> int:
        return operations.STOP_IGNORING if self.erase else operations.IGNORE


class Wand(Gesture, tag="wand", frozen=True):
    points: Path
    radius: Radius
    erase: bool = False

    def patch(self, scene: Scene) -> Raster:
        source, step = open_source(scene.workspace, scene.image), scene.image.mask_downsample
        return wand(
            scene.image.mask_size,
            lambda box, cell_px: source.read(box, cell_px * step),
            on_mask(scene, self.points),
            self.radius / step,
            operations.ERASE if self.erase else operations.ADD,
        )


class Accept(Gesture, tag="accept", frozen=True):
    point: SentPoint

    def prepare(self, scene: Scene) -> Change:
        # No draft is begun from the prediction, as that would accept every object.
        patch = self.patch(scene)
        if scene.prediction is None or not patch.chunks:
            return lambda: None
        origin = origin_of(scene.prediction)
        return lambda: scene.desk.apply(self.kind, patch, taken_from=origin).changed

    def patch(self, scene: Scene) -> Raster:
        predicted = scene.predicted() or Raster(scene.image.mask_size)
        return operations.patch_where(object_at(predicted, *pixel_at(scene, self.point)), operations.ADD)


class Reject(Gesture, tag="reject", frozen=True):
    point: SentPoint

    def patch(self, scene: Scene) -> Raster:
        return operations.patch_where(object_at(scene.outline(), *pixel_at(scene, self.point)), operations.ERASE)


class Fill(Gesture, tag="fill", frozen=True):
    point: SentPoint

    def patch(self, scene: Scene) -> Raster:
        return tidy.fill_hole_at(scene.outline(), *pixel_at(scene, self.point))


class Tidy(Gesture, tag="tidy", frozen=True):
    """Fills the small holes in view or, with `erase`, removes the specks."""

    corners: Quadrilateral
    max_area: Annotated[float, Meta(gt=0)]
    erase: bool = False

    def patch(self, scene: Scene) -> Raster:
        # Half a pixel more, so that a view which just fits the image takes in its edge.
        view = shapely.MultiPoint(on_mask(scene, self.corners)).convex_hull.buffer(0.5)
        box = Box.covering(*view.bounds).intersect(scene.image.mask_size.box)
        tool = tidy.remove_specks if self.erase else tidy.fill_holes
        return tool(scene.outline(box.grow(1)), view, self.max_area / scene.image.mask_downsample**2)


class Reviewed(Gesture, tag="reviewed", frozen=True):
    corners: Quadrilateral
    erase: bool = False

    def patch(self, scene: Scene) -> Raster:
        value = operations.MARK_UNREVIEWED if self.erase else operations.MARK_REVIEWED
        return to_raster([shapely.Polygon(on_mask(scene, self.corners))], scene.image.mask_size, value)


class Shapes(Gesture, tag="shapes", frozen=True):
    """A change on the canvas of Draw shapes."""

    sheet: SentId
    frame: tuple[Coordinate, Coordinate, Coordinate, Coordinate, Coordinate, Coordinate]
    """From the canvas's pixels to the image's, in the order of a CSS matrix."""
    shapes: list[FabricObject]
    replaces: list[FabricObject] | None = None
    """All that the sheet held before. Without it, the shapes are new, and go on top."""

    def patch(self, scene: Scene) -> Raster:
        is_new = self.replaces is None or scene.desk.state().origin is None
        original = scene.outline() if is_new else scene.desk.mask_before_sheet(self.sheet)
        return redraw(original, self._polygons(scene, self.replaces or []), self._polygons(scene, self.shapes))

    def store(self, scene: Scene, patch: Raster) -> DraftState:
        return scene.desk.apply(self.kind, patch, sheet=self.sheet)

    def _polygons(self, scene: Scene, shapes: list[FabricObject]) -> list[DrawnPolygon]:
        frame = np.reshape(self.frame, (3, 2)) / scene.image.mask_downsample
        outlines = ((shape.corners(), shape.erases) for shape in shapes)
        return [DrawnPolygon(corners @ frame[:2] + frame[2], erases) for corners, erases in outlines if len(corners)]


class Undo(OutlineCommand, tag="undo", frozen=True):
    def perform(self, scene: Scene) -> Box | None:
        return scene.desk.undo().changed


class Redo(OutlineCommand, tag="redo", frozen=True):
    def perform(self, scene: Scene) -> Box | None:
        return scene.desk.redo().changed


AnyGesture = Brush | Ignore | Wand | Accept | Reject | Fill | Tidy | Reviewed | Shapes | Undo | Redo


def on_mask(scene: Scene, points: Sequence[SentPoint]) -> list[brush.Point]:
    step = scene.image.mask_downsample
    return [(x / step, y / step) for x, y in points]


def pixel_at(scene: Scene, point: SentPoint) -> tuple[int, int]:
    step = scene.image.mask_downsample
    return int(point[0] // step), int(point[1] // step)
