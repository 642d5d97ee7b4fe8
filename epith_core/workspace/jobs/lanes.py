"""Running the jobs of one lane, with progress, a heartbeat and cancelling."""

import copy
import importlib
import logging
import threading
from contextlib import suppress
from typing import Any

from sqlalchemy import Select, select, update

from epith_core.errors import Cancelled, EpithError, StorageError
from epith_core.store.blinding import Blinding
from epith_core.store.tables import Job, now
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs import ACTIVE, KINDS, State

HEARTBEAT_SECONDS = 0.25
MAX_FRUITLESS_STARTS = 10


class RunningJob:
    """What a job's code sees. `result` is saved as it changes; lines under its `failures` key are shown to the user."""

    def __init__(self, workspace: Workspace, row: Job) -> None:
        self.id, self.parameters = row.id, row.parameters
        self.result: dict[str, Any] = copy.deepcopy(row.result)
        self._workspace, self._row = workspace, row
        self._share, self._message = row.progress, ""
        self._cancelled = row.cancel_requested
        self._urgent_waiting = False

    def report(self, share: float, message: str | None = None) -> None:
        """Note the job's progress. If an urgent job is waiting, it is run before this returns."""
        self._share = share
        if message is not None:
            self._message = message
        if self._cancelled:
            raise Cancelled("Cancelled.")
        if self._urgent_waiting:
            self._urgent_waiting = False
            while run_next(self._workspace, KINDS[self._row.kind].lane, urgent_only=True):
                pass

    def stop_if_cancelled(self) -> None:
        """For just before a step that cannot be taken back. `report` hears of a cancellation a moment late."""
        self._cancelled = self._is_cancel_requested()
        self.report(self._share)

    def save_result(self) -> None:
        """Save `result` at once, so that a run after a crash is sure to see it."""
        self._save()

    def run(self) -> None:
        finished = threading.Event()
        heart = threading.Thread(target=self._beat_until, args=(finished,), daemon=True)
        heart.start()
        try:
            state = self._attempt()
        finally:
            finished.set()
            heart.join()
        # A job that went well and has nothing to tell needs no dismissing.
        self._save(state=state, dismissed=state == State.DONE and not any(self.result.values()))

    def _attempt(self) -> State:
        try:
            if self._row.fruitless_starts > MAX_FRUITLESS_STARTS:
                raise EpithError("This job keeps stopping its worker. The computer may be short of memory.")
            self.report(self._share)
            blinding = Blinding.from_key(self._row.blinding) if self._row.blinding else None
            module = importlib.import_module(f"epith_core.workspace.{KINDS[self._row.kind].module}")
            module.run_job(self._workspace.blinded(blinding), self)
        except Cancelled:
            return State.CANCELLED
        except EpithError as error:
            self._message = str(error)
            return State.FAILED
        except Exception as error:
            logging.getLogger(__name__).exception("Job %d failed", self.id)
            self._message = f"An unexpected error stopped this job: {error!r}"
            return State.FAILED
        self._share = 1.0
        return State.DONE

    def _beat_until(self, finished: threading.Event) -> None:
        urgent = waiting_jobs(KINDS[self._row.kind].lane, urgent_only=True)
        while not finished.wait(HEARTBEAT_SECONDS):
            with suppress(StorageError):
                self._save(**({"fruitless_starts": 0} if self._share > self._row.progress else {}))
                self._cancelled = self._is_cancel_requested()
                with self._workspace.database.read() as session:
                    self._urgent_waiting = not self._row.urgent and session.scalar(urgent) is not None

    def _is_cancel_requested(self) -> bool:
        """A job whose row has been deleted stops too."""
        with self._workspace.database.read() as session:
            return session.scalar(select(Job.cancel_requested).filter_by(id=self.id)) is not False

    def _save(self, **values: Any) -> None:
        values |= {
            "progress": self._share,
            "message": self._message,
            "result": dict(self.result),
            "heartbeat_at": now(),
        }
        with self._workspace.database.write() as session:
            session.execute(update(Job).filter_by(id=self.id).values(values))


def waiting_jobs(lane: str, *, urgent_only: bool = False) -> Select[int]:
    """The id of the lane's next job: the latest urgent one, which someone is looking at, or else the oldest."""
    query = select(Job.id).where(Job.state == State.QUEUED, Job.kind.in_(_kinds(lane)))
    if urgent_only:
        return query.where(Job.urgent).order_by(Job.id.desc()).limit(1)
    return query.order_by(Job.id).limit(1)


def run_next(workspace: Workspace, lane: str, *, urgent_only: bool = False) -> bool:
    """Run the lane's next job, if it has one."""
    with workspace.database.read() as session:
        job_id = session.scalar(waiting_jobs(lane, urgent_only=urgent_only))
        if job_id is None:
            return False
        job_id = session.scalar(waiting_jobs(lane, urgent_only=True)) or job_id
    with workspace.database.write() as session:
        row = session.get_one(Job, job_id)
        if row.state != State.QUEUED:
            return True
        row.state, row.heartbeat_at, row.fruitless_starts = State.RUNNING, now(), row.fruitless_starts + 1
    RunningJob(workspace, row).run()
    return True


def requeue_interrupted(workspace: Workspace, lane: str) -> None:
    """Queue again the jobs whose worker died. Only the holder of the lane's lock may call this."""
    interrupted = update(Job).where(Job.state == State.RUNNING, Job.kind.in_(_kinds(lane)))
    with workspace.database.write() as session:
        session.execute(interrupted.values(state=State.QUEUED))


def has_work(workspace: Workspace, lane: str) -> bool:
    unfinished = select(Job.id).where(Job.state.in_(ACTIVE), Job.kind.in_(_kinds(lane)))
    with workspace.database.read() as session:
        return session.scalar(unfinished.limit(1)) is not None


def _kinds(lane: str) -> list[str]:
    return [name for name, kind in KINDS.items() if kind.lane == lane]
