"""Training as a job."""

from collections.abc import Sequence
from dataclasses import asdict

from epith_core.errors import Cancelled, InputError
from epith_core.store.tables import Job
from epith_core.training.curve import CurvePoint
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.models import check_new_name, find_model, list_models
from epith_core.workspace.training.request import TrainingData, TrainingRequest, training_data


def queue_training(workspace: Workspace, request: TrainingRequest) -> Job:
    data = training_data(workspace)
    request.full_recipe(workspace, len(data.train))  # Bad settings are refused now, not by the worker.
    with workspace.database.write():
        claim_name(workspace, request.name)
        return jobs.submit(workspace, "train", f"Training {request.name}", {"request": request, "data": data})


def claim_name(workspace: Workspace, name: str) -> None:
    """Check that a name is free. A cancelled or failed training gives its name up, and can then not be resumed."""
    if name in names_in_training(workspace):
        raise InputError(f"A model named {name} is being trained. Choose another name.")
    check_new_name(workspace, name)
    for job in jobs.open_jobs(workspace, "train"):
        if job.parameters["request"]["name"] == name:
            jobs.dismiss(workspace, job.id)


def names_in_training(workspace: Workspace) -> set[str]:
    return {job.parameters["request"]["name"] for job in jobs.open_jobs(workspace, "train") if job.state in jobs.ACTIVE}


def run_job(workspace: Workspace, job: RunningJob) -> None:
    from epith_core.inference.device import best_device
    from epith_core.workspace.training.retrain import predict_held_out, retrain

    def on_curve(points: Sequence[CurvePoint]) -> None:
        job.result["curve"] = [asdict(point) for point in points]

    request, data = TrainingRequest(**job.parameters["request"]), TrainingData(**job.parameters["data"])
    # After a crash, the model may be there already. An imported one is compared with nothing.
    trained = next((each for each in list_models(workspace) if each.name == request.name and each.compared_with), None)
    job.result["notices"] = [notice] if (notice := best_device().notice) else []
    trained = trained or retrain(workspace, request, data, job.report, on_curve, job.stop_if_cancelled)
    try:
        models = [trained, find_model(workspace, request.baseline)]
        job.result["failures"] = predict_held_out(workspace, models, data, job.report)
    except Cancelled:
        job.result["notices"] += [f"{trained.name} had been added already, so only its comparison was stopped."]
