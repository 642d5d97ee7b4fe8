"""Training the grader as a job."""

from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.grading.grader import train_grader
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob


def queue_grader_training(workspace: Workspace) -> Job:
    return jobs.submit(workspace, "train-grader", "Training the CIN grader", {})


def run_job(workspace: Workspace, job: RunningJob) -> None:
    _, job.result["failures"] = train_grader(workspace, job.report)
