"""Measuring as a job, for a slide that a reviewer has open."""

from epith_core.store.tables import Image, Job
from epith_core.workspace import jobs
from epith_core.workspace.grading.batch import MeasuringBatch
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import get_image
from epith_core.workspace.jobs.lanes import RunningJob


def queue_measuring(workspace: Workspace, image: Image) -> Job:
    return jobs.submit(workspace, "measure", f"Measuring {image.name}", {"image_ids": [image.id]}, urgent=True)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    batch = MeasuringBatch(
        workspace, (get_image(workspace, image_id) for image_id in job.parameters["image_ids"]), job.report
    )
    for _ in batch:
        pass
    job.result["failures"] = batch.failures
