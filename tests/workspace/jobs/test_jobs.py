import subprocess
import sys

import psutil
from sqlalchemy import update

from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.jobs import State
from epith_core.workspace.jobs.lanes import MAX_FRUITLESS_STARTS, requeue_interrupted, run_next
from epith_core.workspace.jobs.worker import workers
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import count_lacking, queue_prediction
from tests.samples import add_picture
from tests.waiting import wait_for


def state_of(workspace, job):
    return jobs.get_job(workspace, job.id).state


def force(workspace, job, **values):
    with workspace.database.write() as session:
        session.execute(update(Job).filter_by(id=job.id).values(values))


def test_asking_twice_queues_one_job_and_an_urgent_one_goes_first(workspace):
    first, second = (add_picture(workspace, seed=seed) for seed in range(2))
    batch = queue_prediction(workspace, [first.id])
    assert queue_prediction(workspace, [first.id]).id == batch.id
    urgent = queue_prediction(workspace, [second.id], urgent=True)
    run_next(workspace, "predict")
    assert (state_of(workspace, batch), state_of(workspace, urgent)) == (State.QUEUED, State.DONE)


def test_a_cancelled_job_does_nothing_until_it_is_resumed(workspace):
    add_picture(workspace)
    job = queue_prediction(workspace)
    jobs.cancel(workspace, job.id)
    assert not run_next(workspace, "predict")
    jobs.retry(workspace, job.id)
    assert run_next(workspace, "predict")
    assert count_lacking(workspace, current_model(workspace)) == 0
    assert jobs.open_jobs(workspace) == []


def test_a_job_cancelled_while_its_worker_was_dead_ends_as_cancelled(workspace):
    add_picture(workspace)
    job = queue_prediction(workspace)
    force(workspace, job, state=State.RUNNING)
    jobs.cancel(workspace, job.id)
    requeue_interrupted(workspace, "predict")
    run_next(workspace, "predict")
    assert state_of(workspace, job) == State.CANCELLED
    assert count_lacking(workspace, current_model(workspace)) == 1


def test_a_lost_file_is_named_and_the_rest_of_the_batch_is_done(workspace):
    lost, _ = add_picture(workspace, "lost.png"), add_picture(workspace, seed=1)
    (workspace.home / lost.location).unlink()
    job = queue_prediction(workspace)
    run_next(workspace, "predict")
    (failure,) = jobs.get_job(workspace, job.id).result["failures"]
    assert failure.startswith("lost.png is no longer at")
    assert count_lacking(workspace, current_model(workspace)) == 1


def test_a_job_that_keeps_killing_its_worker_is_given_up(workspace):
    job = queue_prediction(workspace)
    force(workspace, job, fruitless_starts=MAX_FRUITLESS_STARTS)
    run_next(workspace, "predict")
    assert state_of(workspace, job) == State.FAILED


def test_a_killed_worker_is_replaced_and_its_job_finishes(workspace):
    add_picture(workspace)
    job = queue_prediction(workspace)
    force(workspace, job, state=State.RUNNING)

    def predictor():
        children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
        return next((child for child in children if child.cmdline()[-2:] == [str(workspace.home), "predict"]), None)

    with workers(workspace):
        wait_for(predictor).kill()
        wait_for(lambda: state_of(workspace, job) == State.DONE)
    assert predictor() is None
    assert count_lacking(workspace, current_model(workspace)) == 0


def test_a_worker_ends_with_the_process_that_started_it(workspace):
    script = "from epith_core.workspace import home\nfrom epith_core.workspace.jobs import worker\n"
    script += "with worker.workers(home.Workspace.open()): input()"
    with psutil.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as parent:
        wait_for(lambda: len(parent.children()) == 2)
        children = parent.children()
        parent.kill()
    wait_for(lambda: all(not child.is_running() or child.status() == psutil.STATUS_ZOMBIE for child in children))
