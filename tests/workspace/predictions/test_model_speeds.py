from epith_core.workspace.jobs.lanes import has_work, run_next
from epith_core.workspace.models import list_models
from epith_core.workspace.predictions.model_speeds import queue_first_timing, seconds_per_cm2
from epith_core.workspace.predictions.outlining import queue_prediction


def test_the_models_are_timed_once_and_not_while_other_work_runs(workspace):
    queue_prediction(workspace)
    queue_first_timing(workspace)
    run_next(workspace, "predict")
    assert not has_work(workspace, "predict")

    queue_first_timing(workspace)
    run_next(workspace, "predict")
    assert all(seconds_per_cm2(workspace, model) > 0 for model in list_models(workspace))
    queue_first_timing(workspace)
    assert not has_work(workspace, "predict")
