"""Worker processes: `python -m epith_core.workspace.jobs.worker APP_PID HOME LANE`, and what restarts them."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from epith_core.errors import EpithError, StorageError
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.shared_sources import close_deleted
from epith_core.workspace.jobs import KINDS
from epith_core.workspace.jobs.lanes import has_work, requeue_interrupted, run_next

# These stay up between jobs, so that an upload is outlined at once. Others give their memory back.
RESIDENT_LANES = ("predict", "files")
HEAD_START_SECONDS = 2.0
"""Idle workers and preloading wait this long, so that the first screen has a laptop's cores to itself."""
POLL_SECONDS = 0.05
SUPERVISE_SECONDS = 0.5


@contextmanager
def workers(workspace: Workspace) -> Iterator[None]:
    """Keep a worker on each lane that needs one, starting it again if it dies."""
    processes: dict[str, subprocess.Popen[bytes]] = {}
    stopping = threading.Event()
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid()), str(workspace.home)]

    def supervise() -> None:
        resident_from = time.monotonic() + HEAD_START_SECONDS
        while not stopping.wait(SUPERVISE_SECONDS):
            with suppress(StorageError):
                close_deleted(workspace)
            for lane in {kind.lane for kind in KINDS.values()}:
                if lane in processes and processes[lane].poll() is None:
                    continue
                with suppress(StorageError):
                    if (lane in RESIDENT_LANES and time.monotonic() >= resident_from) or has_work(workspace, lane):
                        processes[lane] = subprocess.Popen([*command, lane])

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
        for process in processes.values():
            process.kill()
            process.wait()


def serve_lane(workspace: Workspace, lane: str) -> None:
    if lane == "predict":
        from epith_core.workspace.predictions.outlining import warm_up

        with suppress(EpithError):
            warm_up(workspace)
    with workspace.lock(f"worker-{lane}"):
        requeue_interrupted(workspace, lane)
        while run_next(workspace, lane) or lane in RESIDENT_LANES:
            close_deleted(workspace)
            time.sleep(POLL_SECONDS)


def _exit_with(parent_pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(SUPERVISE_SECONDS)
    os._exit(0)


def _yield_to_reviewers() -> None:
    process = psutil.Process()
    process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else process.nice() + 5)


if __name__ == "__main__":
    _yield_to_reviewers()
    threading.Thread(target=_exit_with, args=(int(sys.argv[1]),), daemon=True).start()
    with suppress(KeyboardInterrupt):
        serve_lane(Workspace.open(Path(sys.argv[2])), sys.argv[3])
