"""Approving what is on screen, and the doubts that a reviewer must settle first."""

from enum import Enum, auto
from functools import lru_cache
from uuid import uuid4

from epith_core.geometry import Size
from epith_core.masks.mask import PAINTED, UNREVIEWED, count_flags
from epith_core.masks.raster import Raster
from epith_core.store.tables import Version
from epith_core.workspace.readings.truth import BLANK, truth_mask
from epith_core.workspace.review.gestures import Reviewed
from epith_core.workspace.review.scene import Scene


class Doubt(Enum):
    NOTHING_OUTLINED = auto()
    """Approving would say that the image has no epithelium."""
    NOTHING_REVIEWED = auto()
    CORRECTIONS_UNREVIEWED = auto()
    """Some new corrections lie outside the reviewed regions, and would count for nothing."""


def doubt_about(scene: Scene) -> Doubt | None:
    mask = scene.desk.working_mask()
    if reviewed_pixels(mask) == 0:
        return Doubt.NOTHING_REVIEWED
    if scene.prediction is None and scene.desk.state().origin is None:
        return Doubt.NOTHING_OUTLINED
    uncounted = _uncounted_corrections(mask)
    if uncounted and uncounted > _uncounted_corrections(truth_mask(scene.workspace, scene.image) or Raster(mask.size)):
        return Doubt.CORRECTIONS_UNREVIEWED
    return None


def reviewed_pixels(mask: Raster) -> int:
    """Quick enough for every run of the page: only chunks that were not seen before are unpacked."""
    sizes = {key: mask.chunk_box(key).size for key in mask.chunks}
    absent = 0 if mask.fill & UNREVIEWED else mask.size.area - sum(size.area for size in sizes.values())
    return absent + sum(_reviewed_in(mask.chunks[key], size) for key, size in sizes.items())


def mark_all_reviewed(scene: Scene) -> None:
    Reviewed(scene.image.size.box, id=uuid4().hex).perform(scene)


def approve(scene: Scene, despite_version_id: int | None = None) -> Version:
    """With neither a draft nor a truth, this approves the prediction on screen, or else an empty mask."""
    gesture_id = uuid4().hex
    scene.begin_draft(gesture_id)
    if scene.desk.state().origin is None:
        scene.desk.start_from(gesture_id, None, BLANK, only_if_new=True)
    return scene.desk.approve(despite_version_id=despite_version_id)


def _uncounted_corrections(mask: Raster) -> int:
    return count_flags(mask, PAINTED | UNREVIEWED, PAINTED | UNREVIEWED)


@lru_cache(maxsize=8192)
def _reviewed_in(packed: bytes, size: Size) -> int:
    return count_flags(Raster(size, chunks={(0, 0): packed}), UNREVIEWED, 0)
