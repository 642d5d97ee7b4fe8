import numpy as np
import pandas as pd
import pytest

from epith_core.errors import Cancelled, ConflictError, InputError
from epith_core.workspace import jobs
from epith_core.workspace.jobs.lanes import run_next
from epith_core.workspace.model_changes import delete_model, rename_model
from epith_core.workspace.models import current_model, find_model, import_model, list_models, switch_model
from epith_core.workspace.predictions.outlining import predict_image
from epith_core.workspace.report import metrics_table
from epith_core.workspace.training import retrain
from epith_core.workspace.training.comparison import Comparison, compare
from epith_core.workspace.training.job import queue_training
from epith_core.workspace.training.request import TrainingRequest, training_data
from epith_core.workspace.training.splits import case_splits
from tests.samples import add_picture


def add_cases(workspace, seeds, images_each=1):
    return [
        add_picture(workspace, width=160, height=120, seed=seed * 10 + n, with_truth=True, case=f"case {seed}")
        for seed in seeds
        for n in range(images_each)
    ]


def test_a_case_is_in_one_split_and_keeps_it_as_the_workspace_grows(workspace):
    images = add_cases(workspace, range(5), images_each=2)
    before = case_splits(workspace)
    assert len({(image.case, before[image.id]) for image in images}) == 5
    add_cases(workspace, range(5, 10))
    after = case_splits(workspace)
    assert before.items() <= after.items()
    data = training_data(workspace)
    assert (data.training_cases, data.held_out_cases, data.without_case) == (8, 2, 0)


def test_a_training_job_keeps_a_model_compares_it_and_does_not_switch(workspace, tmp_path):
    images = add_cases(workspace, range(15))
    job = queue_training(workspace, TrainingRequest("ours", "compact", minutes=0.03))
    with pytest.raises(InputError, match="ours is being trained"):
        queue_training(workspace, TrainingRequest("ours", "compact"))
    run_next(workspace, "train")
    finished = jobs.get_job(workspace, job.id)
    assert (finished.state, bool(finished.result["curve"])) == ("done", True)
    ours, splits = find_model(workspace, "ours"), case_splits(workspace)
    trained = [image for image in images if splits[image.id] == "train"]
    assert set(ours.card.truth_versions) == {image.truth_version_id for image in trained}
    assert current_model(workspace).name == ours.card.parent == "compact"

    comparison = compare(workspace, ours, current_model(workspace))
    assert set(comparison.images.image_id) == {image.id for image in images} - {image.id for image in trained}
    assert comparison.images.new.mean() == pytest.approx(ours.card.scores[1].value)
    assert comparison.interval is not None

    sibling = add_picture(workspace, "sibling.png", seed=999, case=trained[0].case)
    predict_image(workspace, ours, sibling.id)
    assert metrics_table(workspace).query("trained_on_case").image.tolist() == ["sibling.png"]

    switch_model(workspace, "ours")
    assert current_model(workspace) == ours
    assert import_model(workspace, ours.path) == ours
    assert b"case 1" not in ours.path.read_bytes()

    rename_model(workspace, "ours", "study")
    assert current_model(workspace).name == "study"
    assert set(metrics_table(workspace).model.dropna()) == {"study", "compact"}
    with pytest.raises(ConflictError, match="in use"):
        delete_model(workspace, "study")
    switch_model(workspace, "compact")
    delete_model(workspace, "study")
    assert not ours.path.exists()


@pytest.mark.parametrize(("step", "state"), [("card_scores", "cancelled"), ("predict_images", "done")])
def test_a_cancelled_training_says_truly_whether_it_added_a_model(workspace, monkeypatch, step, state):
    add_cases(workspace, range(5))
    job, real = queue_training(workspace, TrainingRequest("ours", "compact", minutes=0.001)), getattr(retrain, step)

    def cancel_first(*arguments):
        jobs.cancel(workspace, job.id)
        if step == "predict_images":
            raise Cancelled
        return real(*arguments)

    monkeypatch.setattr(retrain, step, cancel_first)
    run_next(workspace, "train")
    assert jobs.get_job(workspace, job.id).state == state
    assert (list_models(workspace)[-1].name == "ours") == (state == "done")


def test_a_cancelled_training_gives_up_its_name(workspace):
    add_cases(workspace, [0])
    jobs.cancel(workspace, queue_training(workspace, TrainingRequest("ours", "compact")).id)
    again = queue_training(workspace, TrainingRequest("ours", "compact", minutes=1))
    assert [job.id for job in jobs.open_jobs(workspace)] == [again.id]


def test_training_on_nothing_fails_with_a_reason(workspace):
    job = queue_training(workspace, TrainingRequest("ours", "compact"))
    run_next(workspace, "train")
    assert jobs.get_job(workspace, job.id).message.startswith("There is nothing to train on")


def comparison_of(workspace, cases, differences):
    images = pd.DataFrame({"case": pd.array(cases, "str"), "difference": differences, "baseline": 0.5})
    images = images.assign(
        image_id=images.index, new=0.5 + images.difference, favours_baseline=images.index == 0, favours_new=False
    )
    return Comparison(find_model(workspace, "epithnet-64"), current_model(workspace), images, pd.DataFrame(), [])


def test_the_interval_is_over_cases_not_images(workspace):
    comparison = comparison_of(workspace, ["a", "a", "b", None], [-0.1, 0.3, 0.2, 0.3])
    reach = 4.302653 * 0.1 / np.sqrt(3)
    assert comparison.interval == pytest.approx((0.2 - reach, 0.2 + reach))
    verdict = " ".join(comparison.verdict())
    assert "not clearly different" in verdict
    assert "1 got worse" in verdict
    assert "For 1 of the 4 images the truth began as the prediction of compact" in verdict


def test_many_images_of_two_cases_are_too_few_to_judge(workspace):
    comparison = comparison_of(workspace, ["a", "b"] * 20, [0.1, 0.11] * 20)
    assert comparison.verdict()[0].startswith("Too few cases to judge: 2")
