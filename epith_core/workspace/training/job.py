"""Training as a job."""

from collections.abc import Sequence
from dataclasses import asdict

from epith_core.store.tables import Job
from epith_core.training.curve import CurvePoint
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.models import check_new_name, find_model, list_models
from epith_core.workspace.training.request import TrainingData, TrainingRequest, training_data


def queue_training(workspace: Workspace, request: TrainingRequest) -> Job:
    check_new_name(workspace, request.name, also_taken=names_in_training(workspace))
    data = training_data(workspace)
    request.full_recipe(workspace, len(data.train))  # Bad settings are refused now, not by the worker.
    parameters = {"request": request, "data": data}
    return jobs.submit(workspace, "train", f"Training {request.name}", parameters)


def names_in_training(workspace: Workspace) -> set[str]:
    """The names of the models whose training is under way or can be resumed."""
    return {job.parameters["request"]["name"] for job in jobs.open_jobs(workspace, "train")}


def run_job(workspace: Workspace, job: RunningJob) -> None:
    from epith_core.workspace.training.retrain import predict_held_out, retrain

    def on_curve(points: Sequence[CurvePoint]) -> None:
        job.result["curve"] = [asdict(point) for point in points]

    request, data = TrainingRequest(**job.parameters["request"]), TrainingData(**job.parameters["data"])
    if not any(model.name == request.name for model in list_models(workspace)):
        retrain(workspace, request, data, job.report, on_curve)
    models = [find_model(workspace, name) for name in (request.name, request.baseline)]
    job.result["failures"] = predict_held_out(workspace, models, data, job.report)
