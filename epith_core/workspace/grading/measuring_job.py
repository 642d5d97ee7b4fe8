"""Measuring as a job: for a slide, and for many images before an export."""

from collections.abc import Sequence

from epith_core.store.tables import Image, Job
from epith_core.workspace import jobs
from epith_core.workspace.grading.batch import Batch
from epith_core.workspace.home import Workspace
from epith_core.workspace.library import list_images
from epith_core.workspace.runner import RunningJob


def queue_measuring(workspace: Workspace, images: Sequence[Image], *, urgent: bool = False) -> Job:
    title = f"Measuring {images[0].name if len(images) == 1 else f'{len(images):,} images'}"
    return jobs.submit(workspace, "measure", title, {"image_ids": [image.id for image in images]}, urgent=urgent)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    wanted = set(job.parameters["image_ids"])
    batch = Batch(workspace, (each.image for each in list_images(workspace) if each.image.id in wanted), job.report)
    for _ in batch:
        pass
    job.result["failures"] = batch.failures
