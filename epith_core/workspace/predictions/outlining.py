"""Running a model on a workspace's images, and caching what it gives."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Select, and_, func, or_, select, update

from epith_core.failures import noting_failure
from epith_core.inference.version import PIPELINE_VERSION
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.mask import EPITHELIUM, count_flags
from epith_core.masks.raster import Raster
from epith_core.progress import Progress, Report, progress_of_each, unreported
from epith_core.scale import Scale, ScaleOrigin
from epith_core.store.images import get_image, is_current_prediction
from epith_core.store.rasters import save_raster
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


def predict_image(workspace: Workspace, model: ModelEntry, image_id: int, progress: Progress = unreported) -> None:
    """Predict one image, unless that is already done, and log its metrics if it has a truth."""
    for image in lacking_prediction(workspace, model, [image_id]):
        store_prediction(workspace, outline_image(workspace, model, image, is_squamous_only(workspace), progress))
    log_scores(workspace, image_id)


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
    mask = outline_mask(probability, image.mask_size, image.mask_downsample, microns, settings, kinds)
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


def store_prediction(workspace: Workspace, unstored: UnstoredPrediction) -> None:
    row = unstored.row
    of_model = and_(
        StoredPrediction.image_id == row.image_id,
        StoredPrediction.model_hash == row.model_hash,
        StoredPrediction.squamous_only == bool(row.squamous_only),
    )
    at_scale = StoredPrediction.microns_per_pixel == row.microns_per_pixel
    replaced = or_(at_scale, StoredPrediction.scale_origin == ScaleOrigin.ASSUMED)
    same = select(StoredPrediction).where(of_model, at_scale).filter_by(pipeline_version=row.pipeline_version)
    with workspace.database.write() as session:
        get_image(session, row.image_id)
        if unstored.estimated:
            record_estimate(session, row.image_id, unstored.estimated.estimated_microns_per_pixel)
        session.execute(update(StoredPrediction).where(of_model, replaced).values(superseded=True))
        if earlier := session.scalar(same):
            earlier.superseded, earlier.scale_origin = False, row.scale_origin or earlier.scale_origin
        else:
            row.probability_raster_id = save_raster(session, row.image_id, unstored.probability)
            row.mask_raster_id = save_raster(session, row.image_id, unstored.mask)
            if unstored.kinds:
                row.kinds_raster_id = save_raster(session, row.image_id, unstored.kinds)
            session.add(row)


def predict_images(
    workspace: Workspace,
    model: ModelEntry,
    images: Sequence[Image],
    report: Report = unreported,
) -> list[str]:
    """Returns a line for each image that failed; the others are done all the same."""
    if images and is_squamous_only(workspace):
        require_kinds(model.card)  # One error, and not one for each image.
    costs = [image.size.area * image.working_microns_per_pixel**2 for image in images]
    names = [image.name for image in images]
    failures: list[str] = []
    for image, progress in zip(images, progress_of_each(report, names, costs), strict=True):
        with noting_failure(failures, image.name):
            predict_image(workspace, model, image.id, progress)
    return failures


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
