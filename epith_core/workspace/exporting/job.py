"""An export of masks or pictures as a job."""

import re

import msgspec

from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.exporting.downloads import offer
from epith_core.workspace.exporting.exporter import Export
from epith_core.workspace.exporting.request import ExportRequest, Source
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob


def queue_export(workspace: Workspace, request: ExportRequest, title: str) -> Job:
    return jobs.submit(workspace, "export", title, request)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    request = msgspec.convert(job.parameters, ExportRequest)
    export = Export(workspace, request, job.report)
    is_reading = workspace.sole_reader and request.source == Source.TRUTH
    whose = re.sub(r"\W+", "-", workspace.sole_reader or "")[:40] if is_reading else request.source
    with workspace.staging() as staging:
        archive = staging / f"epith-{whose}-{request.format}.zip".replace(f"-{Source.BOTH}", "")
        export.to_zip(archive)
        offer(workspace, job, archive)
    job.result.update(exported=export.exported, failures=export.failures, notices=export.notices)
