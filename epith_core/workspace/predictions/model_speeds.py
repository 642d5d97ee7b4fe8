"""How long each shipped model takes on this computer. A job times them, and the workspace remembers."""

import os
import platform

from epith_core.inference.version import PIPELINE_VERSION
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.jobs.lanes import RunningJob
from epith_core.workspace.models import ModelEntry, list_models

MM2_PER_CM2 = 100


def seconds_per_cm2(workspace: Workspace, model: ModelEntry) -> float | None:
    """The time to outline a square centimetre of tissue; None until the model has been timed."""
    stored = workspace.setting(_key(model))
    return None if stored is None else float(stored)


def queue_timing(workspace: Workspace) -> None:
    jobs.submit(workspace, "time-models", "Timing the models on this computer", {})


def queue_first_timing(workspace: Workspace) -> None:
    """Time the models if one has not been timed, unless other work would slow them down or an attempt has failed."""
    is_held_up = any(job.state in jobs.ACTIVE or job.kind == "time-models" for job in jobs.open_jobs(workspace))
    if not is_held_up and any(seconds_per_cm2(workspace, model) is None for model in _shipped(workspace)):
        queue_timing(workspace)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    from epith_core.inference.predict import cached_model
    from epith_core.inference.timing import seconds_per_mm2

    models = _shipped(workspace)
    for done, model in enumerate(models):
        job.report(done / len(models), model.name)
        workspace.save_setting(_key(model), str(seconds_per_mm2(cached_model(model.path)) * MM2_PER_CM2))


def _shipped(workspace: Workspace) -> list[ModelEntry]:
    return [each for each in list_models(workspace) if each.is_shipped]


def _key(model: ModelEntry) -> str:
    """A workspace can move to another computer, where the models are timed again."""
    return f"speed {model.content_hash} {PIPELINE_VERSION} {platform.node()} {os.cpu_count()}"
