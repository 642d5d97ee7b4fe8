"""Working out and storing each image's figures: of its approved truth, or else of the current model's prediction."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Select, and_, func, or_, select

from epith_core.failures import noting_failure
from epith_core.progress import Progress, Report, progress_of_each, unreported
from epith_core.store.images import ImageFilter, is_current_prediction, passes
from epith_core.store.rasters import load_raster
from epith_core.store.tables import (
    Image,
    Job,
    MeasurementChoice,
    OutlineFigures,
    StoredPrediction,
    StoredRaster,
    Version,
)
from epith_core.workspace import jobs
from epith_core.workspace.grading.measuring import outlined
from epith_core.workspace.grading.pieces import ruled_pieces
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.originals import open_source
from epith_core.workspace.images.scales import estimate_missing
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.models import current_model
from epith_core.workspace.results.figures import METHOD, outline_figures

JOB_KIND = "results"
OUTLINE_RASTER = func.coalesce(Version.raster_id, StoredPrediction.mask_raster_id)
_RULINGS = func.coalesce(func.sum(MeasurementChoice.id), 0)


def with_figures(
    workspace: Workspace, columns: Sequence[Any], wanted: ImageFilter | None, *, whole_cases: bool = False
) -> Select[Any]:
    """Each image with its truth, its prediction, and its figures if those are up to date.

    `whole_cases` adds the other images of the cases that pass the filter.
    """
    model_hash = current_model(workspace).content_hash
    is_up_to_date = and_(
        OutlineFigures.raster_id == OUTLINE_RASTER,
        OutlineFigures.method == METHOD,
        OutlineFigures.microns_per_pixel == Image.working_microns_per_pixel,
        OutlineFigures.rulings == select(_RULINGS).where(MeasurementChoice.image_id == Image.id).scalar_subquery(),
    )
    query = (
        select(*columns)
        .select_from(Image)
        .outerjoin(Version, Version.id == Image.truth_version_id)
        .outerjoin(StoredPrediction, and_(is_current_prediction(), StoredPrediction.model_hash == model_hash))
        .outerjoin(OutlineFigures, is_up_to_date)
        .order_by(Image.id)
    )
    if wanted is None or wanted.lets_all_through:
        return query
    chosen: ColumnElement[bool] = passes(wanted, model_hash)
    cases = select(Image.case).where(chosen).correlate(None)
    return query.where(or_(chosen, Image.case.in_(cases)) if whole_cases else chosen)


def measure_results(
    workspace: Workspace, wanted: ImageFilter | None = None, report: Report = unreported, *, whole_cases: bool = False
) -> list[str]:
    """Measure the outlines that have no figures yet. Returns a line for each image that failed."""
    query = with_figures(workspace, [Image], wanted, whole_cases=whole_cases)
    with workspace.database.read() as session:
        images = list(session.scalars(query.where(OUTLINE_RASTER.is_not(None), OutlineFigures.raster_id.is_(None))))
    names, failures = [image.name for image in images], list[str]()
    for image, progress in zip(
        images, progress_of_each(report, names, [each.size.area for each in images]), strict=True
    ):
        with noting_failure(failures, image.name):
            _measure(workspace, image, progress)
    return failures


def queue_results(workspace: Workspace, wanted: ImageFilter) -> Job:
    return jobs.submit(workspace, JOB_KIND, "Measuring", wanted)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    wanted = msgspec.convert(job.parameters, ImageFilter)
    job.result["failures"] = measure_results(workspace, wanted, job.report, whole_cases=True)


def _measure(workspace: Workspace, image: Image, progress: Progress) -> None:
    estimate_missing(workspace, [image])
    if (subject := outlined(workspace, image)) is None:
        return
    # Read before measuring: a ruling that comes meanwhile then leaves the figures out of date, and not wrong.
    with workspace.database.read() as session:
        rulings = session.scalars(select(_RULINGS).where(MeasurementChoice.image_id == image.id)).one()
        mask = load_raster(session, subject.raster_id)
    microns, pieces = image.working_microns_per_pixel, ruled_pieces(workspace, subject, progress)
    values = outline_figures(open_source(workspace, image), mask, image.mask_downsample, microns, pieces)
    figures = OutlineFigures(
        raster_id=subject.raster_id,
        method=METHOD,
        microns_per_pixel=microns,
        rulings=rulings,
        figures=values.astype("<f8").tobytes(),
    )
    with workspace.database.write() as session:
        if session.get(StoredRaster, subject.raster_id):
            session.merge(figures)
