"""The gestures that a browser may send, in image pixels, and what each does to a draft."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from epith_core.geometry import Box
from epith_core.masks.components import object_at
from epith_core.masks.raster import Raster
from epith_core.masks.tools import brush, operations, tidy
from epith_core.masks.tools.wand import wand
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.predictions.cached import origin_of
from epith_core.workspace.readings.drafts import DraftState
from epith_core.workspace.review.scene import Scene

Coordinate = Annotated[float, Meta(ge=-1e7, le=1e7)]
SentPoint = tuple[Coordinate, Coordinate]
Path = Annotated[list[SentPoint], Meta(min_length=1, max_length=20_000)]
Radius = Annotated[float, Meta(gt=0, le=1e6)]
Edges = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
"""Left, top, right, bottom."""
GestureId = Annotated[str, Meta(min_length=1, max_length=64)]


class Gesture(Struct, tag_field="tool", frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: GestureId

    def perform(self, scene: Scene) -> DraftState:
        began = scene.begin_draft(self.id)
        patch = self.patch(scene)
        state = scene.desk.apply(self.id, str(self.__struct_config__.tag), patch)
        # The draft knows only which chunks changed, and the viewer would fetch the tiles around them too.
        return replace(state, changed=patch.size.box if began else state.changed and operations.bounds(patch))

    def patch(self, scene: Scene) -> Raster:
        raise NotImplementedError


class Brush(Gesture, tag="brush", frozen=True):
    points: Path
    radius: Radius
    erase: bool = False
    fill: bool = False

    def value(self) -> int:
        return operations.ERASE if self.erase else operations.ADD

    def patch(self, scene: Scene) -> Raster:
        points, radius = _on_mask(scene, self.points), self.radius / scene.image.mask_downsample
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
            _on_mask(scene, self.points),
            self.radius / step,
            operations.ERASE if self.erase else operations.ADD,
        )


class Accept(Gesture, tag="accept", frozen=True):
    point: SentPoint

    def perform(self, scene: Scene) -> DraftState:
        # No draft is begun from the prediction, as that would accept every object.
        patch = self.patch(scene)
        if scene.prediction is None or not patch.chunks:
            return scene.desk.state()
        return scene.desk.apply(self.id, "accept", patch, taken_from=origin_of(scene.prediction))

    def patch(self, scene: Scene) -> Raster:
        predicted = scene.predicted() or Raster(scene.image.mask_size)
        return operations.patch_where(object_at(predicted, *_pixel(scene, self.point)), operations.ADD)


class Reject(Gesture, tag="reject", frozen=True):
    point: SentPoint

    def patch(self, scene: Scene) -> Raster:
        found = object_at(scene.desk.working_mask(), *_pixel(scene, self.point))
        return operations.patch_where(found, operations.ERASE)


class Fill(Gesture, tag="fill", frozen=True):
    point: SentPoint

    def patch(self, scene: Scene) -> Raster:
        return tidy.fill_hole_at(scene.desk.working_mask(), *_pixel(scene, self.point))


class InBox(Gesture, frozen=True):
    box: Edges

    def __post_init__(self) -> None:
        if self.box[0] > self.box[2] or self.box[1] > self.box[3]:
            raise ValueError("A box goes from its top left corner to its bottom right")

    def mask_box(self, scene: Scene) -> Box:
        box = Box.covering(*(edge / scene.image.mask_downsample for edge in self.box))
        return box.intersect(scene.image.mask_size.box)


class Tidy(InBox, tag="tidy", frozen=True):
    """Fills the small holes in a box or, with `erase`, removes its specks."""

    max_area: Annotated[float, Meta(gt=0)]
    erase: bool = False

    def patch(self, scene: Scene) -> Raster:
        box, tool = self.mask_box(scene), tidy.remove_specks if self.erase else tidy.fill_holes
        return tool(scene.desk.working_mask(box.grow(1)), box, self.max_area / scene.image.mask_downsample**2)


class Reviewed(InBox, tag="reviewed", frozen=True):
    erase: bool = False

    def patch(self, scene: Scene) -> Raster:
        value = operations.MARK_UNREVIEWED if self.erase else operations.MARK_REVIEWED
        return brush.rectangle(scene.image.mask_size, self.mask_box(scene), value)


class Undo(Gesture, tag="undo", frozen=True):
    def perform(self, scene: Scene) -> DraftState:
        return scene.desk.undo(self.id)


class Redo(Gesture, tag="redo", frozen=True):
    def perform(self, scene: Scene) -> DraftState:
        return scene.desk.redo(self.id)


AnyGesture = Brush | Ignore | Wand | Accept | Reject | Fill | Tidy | Reviewed | Undo | Redo

_turns: defaultdict[tuple[int, str], threading.Lock] = defaultdict(threading.Lock)


def perform(scene: Scene, gesture: Gesture) -> tuple[str, DraftState]:
    """The revision that the gesture met, and the state that it left. Two tabs on one draft take turns."""
    with _turns[scene.image.id, scene.shown.reviewer]:
        return scene.desk.state().revision, gesture.perform(scene)


def _on_mask(scene: Scene, points: Sequence[SentPoint]) -> list[brush.Point]:
    step = scene.image.mask_downsample
    return [(x / step, y / step) for x, y in points]


def _pixel(scene: Scene, point: SentPoint) -> tuple[int, int]:
    step = scene.image.mask_downsample
    return int(point[0] // step), int(point[1] // step)
