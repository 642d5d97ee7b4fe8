"""Long work as rows in the database. `worker` runs them; every kind must be safe to run again after a crash."""

import json
from dataclasses import dataclass
from enum import StrEnum

import msgspec
from sqlalchemy import select, update

from epith_core.errors import MissingError
from epith_core.store.tables import Job
from epith_core.workspace.home import Workspace


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


@dataclass(frozen=True)
class JobKind:
    lane: str
    """Each lane has its own worker process, so that training holds up neither predictions nor imports."""
    module: str
    """The module under `epith_core.workspace` that has this kind's `run_job(workspace, job)`."""


KINDS = {
    "predict": JobKind("predict", "predictions.outlining"),
    "teach": JobKind("predict", "teaching.job"),
    "time-models": JobKind("predict", "predictions.model_speeds"),
    "import": JobKind("files", "importing.job"),
    "export": JobKind("files", "exporting.job"),
    "export-measurements": JobKind("files", "exporting.measurements_csv"),
    "measure": JobKind("files", "grading.measuring_job"),
    "accept-agreed": JobKind("files", "agreement.disputes"),
    "results": JobKind("results", "results.measuring"),
    "check-scales": JobKind("scales", "images.scales"),
    "train": JobKind("train", "training.job"),
    "train-grader": JobKind("train", "grading.job"),
}


def submit(workspace: Workspace, kind: str, title: str, parameters: object, *, urgent: bool = False) -> Job:
    """Queue a job, unless the same one is already waiting or running. An urgent job goes before the others.

    It will see the workspace as blinded as it is now.
    """
    blinding = workspace.blinding and workspace.blinding.key
    # As they will come back from the database, so that they can be compared.
    parameters = json.loads(json.dumps(parameters, default=msgspec.to_builtins))
    with workspace.database.write() as session:
        for job in session.scalars(select(Job).where(Job.state.in_(ACTIVE), Job.kind == kind, ~Job.cancel_requested)):
            if (job.parameters, job.blinding) == (parameters, blinding):
                job.urgent |= urgent
                return job
        job = Job(kind=kind, title=title, parameters=parameters, urgent=urgent, blinding=blinding, state=State.QUEUED)
        session.add(job)
    return job


def find_job(workspace: Workspace, job_id: int) -> Job | None:
    with workspace.database.read() as session:
        return session.get(Job, job_id)


def get_job(workspace: Workspace, job_id: int) -> Job:
    job = find_job(workspace, job_id)
    if job is None:
        raise MissingError("This job is not in the workspace.")
    return job


def open_jobs(workspace: Workspace, *kinds: str) -> list[Job]:
    """Jobs under way, and finished ones that nobody has dismissed; oldest first."""
    query = select(Job).where(~Job.dismissed, Job.kind.in_(kinds or KINDS)).order_by(Job.id)
    with workspace.database.read() as session:
        return list(session.scalars(query))


def cancel(workspace: Workspace, job_id: int) -> None:
    """Stop a job. What it has finished so far stays."""
    with workspace.database.write() as session:
        session.execute(update(Job).where(Job.id == job_id, Job.state.in_(ACTIVE)).values(cancel_requested=True))
        session.execute(update(Job).where(Job.id == job_id, Job.state == State.QUEUED).values(state=State.CANCELLED))


def retry(workspace: Workspace, job_id: int) -> None:
    """Queue a cancelled or failed job again."""
    stopped = update(Job).where(Job.id == job_id, ~Job.dismissed, Job.state.in_((State.FAILED, State.CANCELLED)))
    with workspace.database.write() as session:
        session.execute(stopped.values(state=State.QUEUED, cancel_requested=False, fruitless_starts=0, message=""))


def dismiss(workspace: Workspace, job_id: int) -> None:
    with workspace.database.write() as session:
        session.execute(update(Job).where(Job.id == job_id, Job.state.not_in(ACTIVE)).values(dismissed=True))
