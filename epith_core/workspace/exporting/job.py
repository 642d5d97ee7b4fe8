"""An export as a job. Its archive waits in the workspace until the job is dismissed."""

from contextlib import suppress
from pathlib import Path

from epith_core.errors import MissingError
from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.exporting.request import ExportRequest, Source
from epith_core.workspace.exporting.running import Export
from epith_core.workspace.home import Workspace
from epith_core.workspace.runner import RunningJob


def queue_export(workspace: Workspace, request: ExportRequest, title: str) -> Job:
    return jobs.submit(workspace, "export", title, request.to_json())


def run_job(workspace: Workspace, job: RunningJob) -> None:
    request = ExportRequest.from_json(job.parameters)
    export = Export(workspace, request, job.report)
    with workspace.staging() as staging:
        export.to_zip(staging / "export.zip")
        workspace.keep(staging / "export.zip", _archive_path(workspace, job.id))
    name = f"epith-{request.source}-{request.format}.zip".replace(f"-{Source.BOTH}", "")
    job.result.update(archive=name, exported=export.exported, failures=export.failures, notices=export.notices)


def archive_of(workspace: Workspace, job_id: int) -> tuple[Path, str]:
    """Where it is, and what its download is called."""
    path = _archive_path(workspace, job_id)
    if not path.is_file() or "archive" not in (result := jobs.get_job(workspace, job_id).result):
        raise MissingError("This export is no longer kept. Export it again.")
    return path, result["archive"]


def remove_dismissed(workspace: Workspace) -> None:
    archives = list(workspace.folder("scratch", "exports").iterdir())
    kept = {_archive_path(workspace, job.id) for job in jobs.open_jobs(workspace, "export")}
    for path in set(archives) - kept:
        with suppress(OSError):  # Windows keeps a file that is still being downloaded.
            path.unlink()


def _archive_path(workspace: Workspace, job_id: int) -> Path:
    return workspace.home / "scratch" / "exports" / f"{job_id}.zip"
