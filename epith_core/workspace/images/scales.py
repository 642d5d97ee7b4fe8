"""The scales of a workspace's images: estimating them from the tissue, and correcting them.

A new scale leaves masks on their grid. Predictions made at another scale are put aside until the image has that scale
again; only one made at the assumed ×10 goes on standing in for an image that has since got an estimate.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from epith_core.errors import InputError, MissingError
from epith_core.progress import Report, progress_of_each, unreported
from epith_core.scale import Scale, ScaleOrigin
from epith_core.store.images import get_image, has_doubtful_scale
from epith_core.store.tables import Image
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.file_scale import stated_scale, with_estimate
from epith_core.workspace.images.originals import open_original, open_own_source
from epith_core.workspace.jobs.lanes import RunningJob


def set_scale(workspace: Workspace, ids: Sequence[int], typed: Scale) -> None:
    """Give images a typed scale as an import does: a magnification does not replace a calibration."""
    with workspace.database.write() as session:
        for image_id in ids:
            image = get_image(session, image_id)
            image.scale = image.scale.overridden_by(typed)


def correct_scale(workspace: Workspace, ids: Sequence[int], typed: Scale) -> None:
    """Replace whatever was stated. An empty scale brings back the file's own, or else the estimate."""
    for image_id in ids:
        with workspace.database.read() as session:
            image = get_image(session, image_id)
        stated = typed if typed.is_stated else _files_own(workspace, image)
        with workspace.database.write() as session:
            image = get_image(session, image_id)
            image.scale = replace(stated, estimated_microns_per_pixel=image.estimated_microns_per_pixel)
            # `confirm_scale` may have dropped the estimate.
            image.scale_checked &= stated.is_stated or image.estimated_microns_per_pixel is not None
    queue_scale_checks(workspace)


def confirm_scale(workspace: Workspace, ids: Sequence[int]) -> None:
    """The user knows the stated scale to be right, so the estimate that casts doubt on it is dropped."""
    with workspace.database.write() as session:
        for image_id in ids:
            image = get_image(session, image_id)
            if image.scale.is_doubtful:
                image.estimated_microns_per_pixel = None


def doubtful_image_ids(workspace: Workspace) -> list[int]:
    with workspace.database.read() as session:
        return list(session.scalars(select(Image.id).where(has_doubtful_scale()).order_by(Image.id)))


def needs_estimate(image: Image) -> bool:
    return not (image.scale_checked or image.scale.is_stated)


def estimate_missing(workspace: Workspace, images: Sequence[Image], report: Report = unreported) -> None:
    """Estimate the scale of those images that have none, in the database and in the rows given."""
    _check_each(workspace, [image for image in images if needs_estimate(image)], report)


def record_estimate(session: Session, image_id: int, microns_per_pixel: float | None) -> Image:
    image = get_image(session, image_id)
    if not image.scale_checked:
        image.scale, image.scale_checked = replace(image.scale, estimated_microns_per_pixel=microns_per_pixel), True
    return image


def queue_scale_checks(workspace: Workspace) -> None:
    """Queue a job for the images that have no estimate yet: those of a large import, or of an earlier release."""
    with workspace.database.read() as session:
        is_needed = session.scalar(select(Image.id).where(~Image.scale_checked).limit(1)) is not None
    if is_needed:
        jobs.submit(workspace, "check-scales", "Estimating magnifications", {})


def run_job(workspace: Workspace, job: RunningJob) -> None:
    tried: set[int] = set()
    unchecked = select(Image).where(~Image.scale_checked).order_by(Image.scale_origin != ScaleOrigin.ASSUMED, Image.id)
    while True:
        with workspace.database.read() as session:
            images = [image for image in session.scalars(unchecked) if image.id not in tried]
        if not images:
            return
        tried.update(image.id for image in images)
        _check_each(workspace, images, job.report)


def _check_each(workspace: Workspace, images: Sequence[Image], report: Report) -> None:
    for image, _ in zip(images, progress_of_each(report, [image.name for image in images]), strict=True):
        with suppress(InputError, MissingError):  # Whatever needs this image's pixels next will say why.
            _check(workspace, image)


def _check(workspace: Workspace, image: Image) -> None:
    with open_own_source(workspace, image) as source:
        estimate = with_estimate(image.scale, source).estimated_microns_per_pixel
    own = _files_own(workspace, image) if image.scale_origin == ScaleOrigin.UNRECORDED else None
    with workspace.database.write() as session:
        stored = record_estimate(session, image.id, estimate)
        if own is not None and stored.scale_origin == ScaleOrigin.UNRECORDED:
            is_own = own.is_stated and own.working_microns_per_pixel == stored.working_microns_per_pixel
            stored.scale_origin = ScaleOrigin.METADATA if is_own else ScaleOrigin.TYPED
    image.scale, image.scale_checked = stored.scale, True


def _files_own(workspace: Workspace, image: Image) -> Scale:
    with open_original(workspace, image) as source:
        return stated_scale(source)
