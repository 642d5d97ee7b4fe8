import pytest
import torch

from epith_core.training.optimisers import _orthogonalised


@pytest.mark.parametrize("shape", [(64, 576), (96, 24)])
def test_muon_evens_out_an_updates_singular_values(shape):
    torch.manual_seed(0)
    update = torch.randn(shape) * torch.logspace(0, -1, shape[0])[:, None]
    values = torch.linalg.svdvals(_orthogonalised(update))
    assert values.min() > 0.6
    assert values.max() < 1.25
