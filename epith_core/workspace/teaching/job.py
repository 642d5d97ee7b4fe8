"""Applies a lesson to the whole of a slide, and then to the reviewer's draft as one edit."""

import msgspec

from epith_core.errors import ConflictError
from epith_core.store.tables import AppliedCommand
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.review.scene import Scene
from epith_core.workspace.teaching.lesson_preview import Teaching, correction_of, take_into_draft


def run_job(workspace: Workspace, job: RunningJob) -> None:
    teaching = msgspec.convert(job.parameters, Teaching)
    seen = Scene.of(workspace, teaching.shown)
    patch = correction_of(seen, teaching).complete(job.report)
    job.report(1)
    with seen.workspace.database.write() as session:
        scene, receipt = seen.again(), f"job-{job.id}"
        if session.get(AppliedCommand, (scene.image.id, receipt)):
            return
        if scene.image.truth_version_id != job.parameters["truth_version_id"]:
            raise ConflictError(f"{scene.image.name} was approved before the lesson was applied. Accept it again.")
        take_into_draft(scene, teaching, patch)
        session.add(AppliedCommand(image_id=scene.image.id, id=receipt, reviewer=scene.shown.reviewer, kind="lesson"))
