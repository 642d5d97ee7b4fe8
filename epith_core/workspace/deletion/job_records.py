"""Clearing deleted images out of the jobs: their titles and messages, their exports and their uploads."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import Timeout
from sqlalchemy import delete, select

from epith_core.errors import ConflictError
from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.deletion.traces import Traces
from epith_core.workspace.exporting.downloads import remove_dismissed
from epith_core.workspace.home import Workspace
from epith_core.workspace.importing.uploads import discard_uploads, uploads_folder
from epith_core.workspace.jobs import ACTIVE, KINDS, State

SECONDS_TO_STOP = 60
SECONDS_FOR_AN_IMPORT = 10
KNOWING_ONLY_IDS = ("predict", "train", "train-grader", "time-models", "check-scales", "accept-agreed")
"""The kinds of job whose titles and parameters name no image."""


def wait_for_imports(workspace: Workspace) -> None:
    """A running import may hold the same files, and can be neither repeated nor cleared while it runs."""
    if not _have_ended(workspace, [job for job in _running(workspace) if job.kind == "import"], SECONDS_FOR_AN_IMPORT):
        raise ConflictError("An import is under way. Let it finish, or cancel it, and then delete again.")


@contextmanager
def others_paused(workspace: Workspace) -> Iterator[None]:
    """A job that began earlier could still write a deleted image's name or pixels. It starts again afterwards."""
    running = [job for job in _running(workspace) if job.kind != "import"]
    paused = [job for job in running if not job.cancel_requested]
    try:
        for job in paused:
            jobs.cancel(workspace, job.id)
        if not _have_ended(workspace, running, SECONDS_TO_STOP):
            raise ConflictError("A job that may use these images has not stopped.")
        yield
    finally:
        for job in paused:
            jobs.retry(workspace, job.id)


def clear_jobs(workspace: Workspace, traces: Traces) -> list[str]:
    """Returns a line for whatever else went with the images."""
    notices, awaited = [], set[str]()
    with workspace.database.write() as session:
        session.execute(delete(Job).where(Job.dismissed))
        for job in session.scalars(select(Job)).all():
            is_about_them = job.kind not in KNOWING_ONLY_IDS and traces.are_in([job.title, job.parameters])
            if "download" in job.result:
                notices.append("Exports that were waiting on the Export screen are removed too. Make them again.")
                session.delete(job)
            elif is_about_them:
                notices += ["Unfinished jobs that named them are removed too."] * (job.state != State.DONE)
                session.delete(job)
            else:
                job.message = "" if traces.are_in(job.message) else job.message
                job.result = {key: _without(traces, value) for key, value in job.result.items()}
                awaited.update(job.parameters.get("uploads", ()) if job.state in ACTIVE else ())
    remove_dismissed(workspace)
    waiting = [folder for folder in uploads_folder(workspace).glob("*/") if folder.name not in awaited]
    if tokens := [folder.name for folder in waiting if traces.may_be_in_folder(folder)]:
        discard_uploads(workspace, tokens)
        notices.append("Uploads that were not yet imported, and might have held them, are removed too.")
    return list(dict.fromkeys(notices))


def _without(traces: Traces, value: object) -> object:
    if isinstance(value, list):
        return [each for each in value if not traces.are_in(each)]
    return type(value)() if traces.are_in(value) else value


def _running(workspace: Workspace) -> list[Job]:
    with workspace.database.read() as session:
        marked = session.scalars(select(Job).filter_by(state=State.RUNNING)).all()
    return [job for job in marked if _has_worker(workspace, KINDS[job.kind].lane)]


def _has_worker(workspace: Workspace, lane: str) -> bool:
    with suppress(Timeout), workspace.lock(f"worker-{lane}").acquire(timeout=0):
        return False
    return True


def _have_ended(workspace: Workspace, awaited: list[Job], seconds: float) -> bool:
    deadline, ids = time.monotonic() + seconds, {job.id for job in awaited}
    while ids and any(job.id in ids for job in _running(workspace)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
