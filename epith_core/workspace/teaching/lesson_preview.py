"""What a reviewer's strokes would change, and making that change. Importing this loads torch."""

import threading
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Self

from epith_core.errors import InputError, MissingError
from epith_core.geometry import Box
from epith_core.inference.predict import cached_model
from epith_core.inference.teaching.carrying import Precedent
from epith_core.inference.teaching.correction import UNTOUCHABLE, Correction, Start
from epith_core.inference.teaching.features import Scenery
from epith_core.masks.raster import Raster
from epith_core.store.tables import StoredPrediction
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import get_image
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.models import current_model, list_models
from epith_core.workspace.predictions.cached import find_prediction, origin_of, probability_map
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.review.scene import Scene, Shown
from epith_core.workspace.teaching.strokes import Strokes, marks_of

MOST_TILES_AT_ONCE = 6
"""A larger image is previewed where the reviewer looks, and finished by a job."""
WIDEST_VIEW_UM = 1500
"""Of a box that is previewed on such an image. In a wider one, only the strokes' surroundings are computed."""

_learning = threading.Lock()


@dataclass(frozen=True)
class Teaching:
    """All that decides a preview, beside the draft."""

    shown: Shown
    stroke_ids: tuple[int, ...]
    carried: tuple[tuple[int, tuple[int, ...]], ...]
    """As from `Strokes.of_batch`."""
    near_only: bool

    @classmethod
    def of(cls, scene: Scene, *, near_only: bool, carry: bool) -> Self:
        strokes = Strokes.of(scene)
        return cls(scene.shown, strokes.pending(), strokes.of_batch() if carry and not near_only else (), near_only)

    @property
    def is_empty(self) -> bool:
        return not (self.stroke_ids or self.carried)


@dataclass(frozen=True)
class LessonPreview:
    before: Raster
    patch: Raster
    marks: Raster


def preview(scene: Scene, teaching: Teaching, mask_box: Box) -> LessonPreview:
    """Before the first stroke, this runs the network on the box, so that the stroke need not wait for it."""
    with _learning:
        correction = correction_of(scene, teaching)
        scenery, tiles = correction.scenery, correction.tiles_under(mask_box)
        width_um = max(mask_box.size) * scene.image.mask_downsample * scenery.microns_per_pixel
        if len(scenery.tiles) > MOST_TILES_AT_ONCE and width_um > WIDEST_VIEW_UM:
            tiles = [tile for tile in tiles if tile in correction.stroked_tiles]
        if teaching.is_empty:
            for tile in tiles:
                scenery.tile(tile)
        correction.cover(tiles)
        return LessonPreview(correction.start.mask, correction.patch.copy(), correction.marks)


def patch_if_quick(scene: Scene, teaching: Teaching) -> Raster | None:
    """None for the whole of a large image, which takes a job."""
    with _learning:
        correction = correction_of(scene, teaching)
        is_quick = teaching.near_only or len(correction.scenery.tiles) <= MOST_TILES_AT_ONCE
        return correction.complete() if is_quick else None


def queue_lesson(scene: Scene, teaching: Teaching) -> None:
    if (job := Strokes.of(scene).job()) is not None:
        if job.state in jobs.ACTIVE:
            return
        jobs.dismiss(scene.workspace, job.id)
    parameters = asdict(teaching) | {"truth_version_id": scene.image.truth_version_id}
    jobs.submit(scene.workspace, "teach", f"Teaching {scene.image.name}", parameters)


def take_into_draft(scene: Scene, teaching: Teaching, patch: Raster) -> Box | None:
    """The draft then counts as begun from this model's prediction, so that it cannot pass for an independent truth."""
    began = scene.begin_draft()
    patch = scene.labelled_like_neighbours(patch)
    state = scene.desk.apply("teach", patch, taken_from=origin_of(_prediction_of(scene)), sparing=UNTOUCHABLE)
    Strokes.of(scene).mark_accepted(teaching.stroke_ids)
    return scene.image.mask_size.box if began else state.changed


def correction_of(scene: Scene, teaching: Teaching) -> Correction:
    return _correction(scene.workspace, teaching, scene.desk.state().revision)


@lru_cache(4)
def _correction(workspace: Workspace, teaching: Teaching, _draft_revision: str) -> Correction:
    scene = Scene.of(workspace, teaching.shown)
    prediction, predicted, image = _prediction_of(scene), scene.predicted(), scene.image
    assert predicted is not None
    start = Start(scene.outline(), predicted, image.mask_downsample, scene.settings(prediction))
    desks = [(replace(scene.desk, image_id=other), ids) for other, ids in teaching.carried]
    carried = [_precedent(desk, ids, prediction.model_hash) for desk, ids in desks]
    return Correction(
        _kept_scenery(workspace, prediction.id),
        start,
        marks_of(workspace, image, teaching.stroke_ids),
        [precedent for precedent in carried if precedent is not None],
        near_only=teaching.near_only,
    )


def _precedent(desk: Desk, stroke_ids: tuple[int, ...], model_hash: str) -> Precedent | None:
    """None from an image that is gone, or that this model has not predicted."""
    try:
        prediction = find_prediction(desk.workspace, desk.image_id, model_hash)
        if prediction is None:
            return None
        return _kept_precedent(desk, stroke_ids, prediction.id, desk.state().revision)
    except MissingError:
        return None


@lru_cache(8)
def _kept_precedent(desk: Desk, stroke_ids: tuple[int, ...], prediction_id: int, _revision: str) -> Precedent | None:
    image = get_image(desk.workspace, desk.image_id)
    marks, scenery = marks_of(desk.workspace, image, stroke_ids), _scenery(desk.workspace, prediction_id)
    return Precedent.of(scenery, desk.working_mask(), marks, image.mask_downsample) if marks.chunks else None


def _scenery(workspace: Workspace, prediction_id: int) -> Scenery:
    with workspace.database.read() as session:
        prediction = session.get_one(StoredPrediction, prediction_id)
    own = (entry for entry in list_models(workspace) if entry.content_hash == prediction.model_hash)
    model = cached_model(next(own, current_model(workspace)).path)
    source = open_source(workspace, get_image(workspace, prediction.image_id))
    return Scenery(source, model, prediction.microns_per_pixel, probability_map(workspace, prediction))


_kept_scenery = lru_cache(3)(_scenery)


def _prediction_of(scene: Scene) -> StoredPrediction:
    if scene.prediction is None:
        raise InputError("Teaching corrects the model's prediction. Show the prediction, or wait until it is ready.")
    return scene.prediction
