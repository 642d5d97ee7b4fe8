from dataclasses import replace

import pytest
import torch

from epith_core.training import learner
from epith_core.training.curve import Budget
from epith_core.training.loop import Run, train_model
from epith_core.training.recipes import OPTIMISERS, RECIPES, Augmentation

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_replayed_steps_learn_what_plain_ones_do(sample_of, monkeypatch, optimiser):
    rate = 0.3 if optimiser == "adadelta" else 2e-4
    changes = {"optimiser": optimiser, "learning_rate": rate, "crop_px": 48, "augmentation": Augmentation(360)}
    run = Run([sample_of(0), sample_of(1)], replace(RECIPES["epithnet-16"], **changes), Budget(steps=12))

    def weights(run):
        return torch.nn.utils.parameters_to_vector(train_model("mine", run)[0].parameters())

    replayed = weights(run)
    monkeypatch.setattr(learner, "quickened", lambda step, _device: step)
    plain, start = weights(run), weights(replace(run, budget=Budget(steps=1)))
    assert (replayed - plain).norm() < 0.1 * (plain - start).norm()
