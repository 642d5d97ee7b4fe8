"""A reviewer's teaching strokes on an image. They are kept from the moment they are drawn; nothing here needs torch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import msgspec
from sqlalchemy import ColumnElement, delete, func, select, update

from epith_core.geometry import Size
from epith_core.inference.teaching.marks import IS_EPITHELIUM, IS_OTHER
from epith_core.masks.raster import Raster
from epith_core.masks.tools import brush
from epith_core.store.images import get_image
from epith_core.store.tables import Image, Job, TeachingStroke
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.review.scene import Scene

CARRIED_IMAGES = 3


class Stroke(msgspec.Struct, frozen=True):
    """In image pixels."""

    points: tuple[brush.Point, ...]
    radius: float
    is_epithelium: bool


@dataclass(frozen=True)
class Strokes:
    workspace: Workspace
    image_id: int
    reviewer: str

    @classmethod
    def of(cls, scene: Scene) -> Self:
        return cls(scene.workspace, scene.image.id, scene.shown.reviewer)

    def pending(self) -> tuple[int, ...]:
        """The ids of those not yet accepted, oldest first."""
        with self.workspace.database.read() as session:
            return tuple(session.scalars(select(TeachingStroke.id).where(self._pending).order_by(TeachingStroke.id)))

    def add(self, stroke: Stroke) -> None:
        with self.workspace.database.write() as session:
            stored = msgspec.to_builtins(stroke)
            session.add(TeachingStroke(image_id=self.image_id, reviewer=self.reviewer, stroke=stored))

    def take_back(self, *, every: bool) -> None:
        """The last pending stroke, or every one. A job that was to apply them is cancelled."""
        with self.workspace.database.write() as session:
            session.execute(
                delete(TeachingStroke).where(TeachingStroke.id.in_(self.pending()[None if every else -1 :]))
            )
            if job := self.job():
                jobs.cancel(self.workspace, job.id)
                jobs.dismiss(self.workspace, job.id)

    def mark_accepted(self, ids: Sequence[int]) -> None:
        with self.workspace.database.write() as session:
            session.execute(update(TeachingStroke).where(TeachingStroke.id.in_(ids)).values(accepted=True))

    def of_batch(self) -> tuple[tuple[int, tuple[int, ...]], ...]:
        """The other images of the batch that this reviewer taught last, each with the ids of its accepted strokes."""
        with self.workspace.database.read() as session:
            accepted = TeachingStroke.accepted & (TeachingStroke.reviewer == self.reviewer)
            latest = (
                select(Image.id)
                .join(TeachingStroke)
                .where(accepted, Image.batch == get_image(session, self.image_id).batch, Image.id != self.image_id)
                .group_by(Image.id)
                .order_by(func.max(TeachingStroke.id).desc())
                .limit(CARRIED_IMAGES)
            )
            ids = select(TeachingStroke.id).where(accepted).order_by(TeachingStroke.id)
            return tuple(
                (other, tuple(session.scalars(ids.where(TeachingStroke.image_id == other))))
                for other in session.scalars(latest).all()
            )

    def job(self) -> Job | None:
        """The latest that applies them to a slide, if it is under way or has failed."""
        for job in reversed(jobs.open_jobs(self.workspace, "teach")):
            shown = job.parameters["shown"]
            if (shown["image_id"], shown["reviewer"]) == (self.image_id, self.reviewer):
                return None if job.cancel_requested else job
        return None

    @property
    def _pending(self) -> ColumnElement[bool]:
        own = (TeachingStroke.image_id == self.image_id) & (TeachingStroke.reviewer == self.reviewer)
        return own & ~TeachingStroke.accepted


def marks_of(workspace: Workspace, image: Image, ids: Iterable[int]) -> Raster:
    """A later stroke covers an earlier one."""
    with workspace.database.read() as session:
        query = select(TeachingStroke.stroke).where(TeachingStroke.id.in_(ids)).order_by(TeachingStroke.id)
        strokes = msgspec.convert(session.scalars(query).all(), list[Stroke])
    marks = Raster(image.mask_size)
    for stroke in strokes:
        drawn = _drawn(stroke, image.mask_size, image.mask_downsample)
        for key, packed in drawn.chunks.items():
            if key in marks.chunks:
                pixels = drawn.chunk(key)
                marks.set_chunk(key, pixels | marks.chunk(key) * (pixels == 0))
            else:
                marks.chunks[key] = packed
    return marks


@lru_cache(256)
def _drawn(stroke: Stroke, size: Size, step: int) -> Raster:
    points = [(x / step, y / step) for x, y in stroke.points]
    return brush.stroke(size, points, stroke.radius / step, IS_EPITHELIUM if stroke.is_epithelium else IS_OTHER)
