"""Running a model on a workspace's images, and caching what it gives."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Select, and_, func, select

from epith_core.failures import noting_failure
from epith_core.grouping import in_groups
from epith_core.inference.version import PIPELINE_VERSION
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.mask import EPITHELIUM, count_flags
from epith_core.masks.raster import Raster
from epith_core.progress import Progress, Report, progress_of_each, unreported
from epith_core.scale import Scale, ScaleOrigin
from epith_core.store.images import is_current_prediction
from epith_core.store.rasters import save_rasters
from epith_core.store.tables import Image, Job, StoredPrediction
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.file_scale import with_estimate
from epith_core.workspace.images.originals import open_own_source
from epith_core.workspace.images.scales import needs_estimate, record_estimate
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.metrics.score_log import log_scores
from epith_core.workspace.models import ModelEntry, current_model, find_model
from epith_core.workspace.predictions.squamous import is_squamous_only
from epith_core.workspace.segmenting import require_kinds

GROUP_UM2 = 2e6
"""So much is outlined before it is stored: well under a second's work for the default model."""


def lacking_prediction(workspace: Workspace, model: ModelEntry, image_ids: Sequence[int] | None = None) -> list[Image]:
    """The images, of those given or of all, that this model and pipeline have not predicted at their present scale."""
    query = _lacking(model).order_by(Image.id)
    if image_ids is not None:
        query = query.where(Image.id.between(min(image_ids, default=0), max(image_ids, default=0)))
    with workspace.database.read() as session:
        images = session.scalars(query).all()
    wanted = set(image_ids or ())
    return [image for image in images if image_ids is None or image.id in wanted]


def count_lacking(workspace: Workspace, model: ModelEntry) -> int:
    with workspace.database.read() as session:
        return session.scalars(_lacking(model).with_only_columns(func.count(Image.id))).one()


@dataclass(frozen=True)
class UnstoredPrediction:
    row: StoredPrediction
    probability: Raster
    mask: Raster
    estimated: Scale | None = None
    """The image's scale, if its tissue had to be looked at first."""
    kinds: Raster | None = None

    def rasters(self) -> dict[str, Raster]:
        """By the column of `row` that points to each."""
        kinds = {"kinds_raster_id": self.kinds} if self.kinds else {}
        return {"probability_raster_id": self.probability, "mask_raster_id": self.mask} | kinds


def predict_image(workspace: Workspace, model: ModelEntry, image_id: int, progress: Progress = unreported) -> None:
    """Predict one image, unless that is already done, and log its metrics if it has a truth."""
    for image in lacking_prediction(workspace, model, [image_id]):
        store_predictions(workspace, [outline_image(workspace, model, image, is_squamous_only(workspace), progress)])


def outline_image(
    workspace: Workspace, model: ModelEntry, image: Image, squamous_only: bool, progress: Progress = unreported
) -> UnstoredPrediction:
    """Reads files but not the database, so it can run on any machine that sees the workspace's folder."""
    from epith_core.inference.predict import cached_model, predict

    if squamous_only:
        require_kinds(model.card)
    network, settings = cached_model(model.path), model.card.outline
    started = time.perf_counter()
    with open_own_source(workspace, image) as source:
        estimated = with_estimate(image.scale, source) if needs_estimate(image) else None
        scale = estimated or image.scale
        microns = scale.working_microns_per_pixel
        output = predict(source, network, microns, progress)
    probability, kinds = output.with_kinds(microns, squamous_only=squamous_only)
    mask = outline_mask(probability, image.mask_size, image.mask_downsample, microns, settings)
    row = StoredPrediction(
        image_id=image.id,
        model_hash=model.content_hash,
        microns_per_pixel=microns,
        scale_origin=scale.origin.value,
        pipeline_version=PIPELINE_VERSION,
        model_name=model.name,
        squamous_only=squamous_only,
        probability_downsample=probability.downsample,
        kinds_downsample=kinds.downsample if kinds else None,
        settings=asdict(settings),
        epithelium_pixels=count_flags(mask, EPITHELIUM, EPITHELIUM),
        uncertainty=probability.uncertainty(),
        device=output.device,
        seconds=time.perf_counter() - started,
    )
    return UnstoredPrediction(row, probability.raster, mask, estimated, kinds.raster if kinds else None)


def store_predictions(workspace: Workspace, predictions: Sequence[UnstoredPrediction]) -> None:
    """One for each image, and their scores. An image that has been deleted meanwhile is passed over."""
    ids = [each.row.image_id for each in predictions]
    with workspace.database.write() as session:
        images = {image.id: image for image in session.scalars(select(Image).where(Image.id.in_(ids)))}
        stored = session.scalars(select(StoredPrediction).where(StoredPrediction.image_id.in_(ids))).all()
        new = []
        for each in (each for each in predictions if each.row.image_id in images):
            if each.estimated:
                record_estimate(session, each.row.image_id, each.estimated.estimated_microns_per_pixel)
            if not _supersede(stored, each.row):
                new.append(each)
        rasters = [(each.row, column, raster) for each in new for column, raster in each.rasters().items()]
        raster_ids = save_rasters(session, [(row.image_id, raster) for row, _, raster in rasters])
        for (row, column, _), raster_id in zip(rasters, raster_ids, strict=True):
            setattr(row, column, raster_id)
        session.add_all(each.row for each in new)
    log_scores(workspace, ids)


def _supersede(stored: Sequence[StoredPrediction], new: StoredPrediction) -> bool:
    """Retire those that `new` replaces. If one of them is the same, that is current again, and this returns True."""
    is_stored, key = False, (new.image_id, new.model_hash, bool(new.squamous_only))
    for row in (row for row in stored if (row.image_id, row.model_hash, row.squamous_only) == key):
        at_scale = row.microns_per_pixel == new.microns_per_pixel
        if at_scale and row.pipeline_version == new.pipeline_version:
            row.superseded, row.scale_origin, is_stored = False, new.scale_origin or row.scale_origin, True
        elif at_scale or row.scale_origin == ScaleOrigin.ASSUMED:
            row.superseded = True
    return is_stored


def predict_images(
    workspace: Workspace,
    model: ModelEntry,
    images: Sequence[Image],
    report: Report = unreported,
) -> list[str]:
    """Returns a line for each image that failed; the others are done all the same."""
    if images and is_squamous_only(workspace):
        require_kinds(model.card)  # One error, and not one for each image.
    progresses = progress_of_each(report, [image.name for image in images], list(map(_area_um2, images)))
    failures: list[str] = []
    for group in in_groups(images, lambda image: _area_um2(image) / GROUP_UM2):
        lacking = {image.id: image for image in lacking_prediction(workspace, model, [image.id for image in group])}
        squamous_only, outlined = is_squamous_only(workspace), []
        try:
            for image, progress in zip(group, progresses, strict=False):
                with noting_failure(failures, image.name):
                    if image.id in lacking:
                        outlined.append(outline_image(workspace, model, lacking[image.id], squamous_only, progress))
        finally:
            store_predictions(workspace, outlined)
    return failures


def _area_um2(image: Image) -> float:
    return image.size.area * image.working_microns_per_pixel**2


def queue_prediction(
    workspace: Workspace,
    image_ids: Sequence[int] | None = None,
    model: ModelEntry | None = None,
    *,
    urgent: bool = False,
) -> Job:
    """Queue a job that predicts images: by default, all that lack a prediction by the current model."""
    name = (model or current_model(workspace)).name
    parameters = {"model": name, "image_ids": None if image_ids is None else list(image_ids)}
    return jobs.submit(workspace, "predict", f"Outlining epithelium with {name}", parameters, urgent=urgent)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    model = find_model(workspace, job.parameters["model"])
    tried: set[int] = set()
    job.result["failures"] = []
    # Asking again while this job runs joins it, so it looks for images that came in the meantime.
    while images := [
        image for image in lacking_prediction(workspace, model, job.parameters["image_ids"]) if image.id not in tried
    ]:
        tried.update(image.id for image in images)
        job.result["failures"] += predict_images(workspace, model, images, job.report)


def warm_up(workspace: Workspace) -> None:
    """Load the current model before anyone waits for it."""
    from epith_core.inference.predict import cached_model

    cached_model(current_model(workspace).path)


def _lacking(model: ModelEntry) -> Select[Image]:
    cached = and_(
        is_current_prediction(),
        Image.scale_checked | (Image.scale_origin != ScaleOrigin.ASSUMED),
        StoredPrediction.microns_per_pixel == Image.working_microns_per_pixel,
        StoredPrediction.model_hash == model.content_hash,
        StoredPrediction.pipeline_version == PIPELINE_VERSION,
    )
    return select(Image).outerjoin(StoredPrediction, cached).where(StoredPrediction.id.is_(None))
