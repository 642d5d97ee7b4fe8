"""The file that an export job has made. It waits in the workspace until the job is dismissed."""

from contextlib import suppress
from pathlib import Path

from epith_core.atomic import rename_durably
from epith_core.errors import MissingError
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob

EXPORT_KINDS = ("export", "export-measurements")


def offer(workspace: Workspace, job: RunningJob, staged: Path) -> None:
    rename_durably(staged, _path(workspace, job.id))
    job.result["download"] = staged.name


def download_of(workspace: Workspace, job_id: int) -> tuple[Path, str]:
    """The path of a job's exported file, and the name to download it under."""
    path = _path(workspace, job_id)
    if not path.is_file() or "download" not in (result := jobs.get_job(workspace, job_id).result):
        raise MissingError("This export is no longer kept. Export it again.")
    return path, result["download"]


def remove_dismissed(workspace: Workspace) -> None:
    files = list(workspace.folder("scratch", "exports").iterdir())
    kept = {_path(workspace, job.id) for job in jobs.open_jobs(workspace.unblinded, *EXPORT_KINDS)}
    for path in set(files) - kept:
        with suppress(OSError):  # Windows keeps a file that is still being downloaded.
            path.unlink()


def _path(workspace: Workspace, job_id: int) -> Path:
    return workspace.home / "scratch" / "exports" / str(job_id)
