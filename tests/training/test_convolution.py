import pytest
import torch
from torch import nn

from epith_core.inference.device import PLAIN_CPU
from epith_core.training import convolution
from epith_core.training.convolution import quick_convolutions
from epith_core.training.optimisers import _orthogonalised


@pytest.mark.parametrize(
    ("shape", "options", "is_quick"),
    [
        ((5, 32, 12, 20), {"padding": 1}, True),
        ((3, 48, 16, 16), {"padding": 1, "bias": False}, True),
        ((3, 32, 18, 16), {"padding": 1}, False),
        ((3, 32, 16, 16), {"padding": 1, "stride": 2}, False),
        ((3, 32, 16, 16), {"padding": 1, "dilation": 2}, False),
    ],
)
def test_outputs_and_gradients_equal_torchs_own(shape, options, is_quick, monkeypatch):
    monkeypatch.setattr(convolution, "VALUES_AT_ONCE", 25_000)
    torch.manual_seed(0)
    layer, features = nn.Conv2d(shape[1], 40, 3, **options), torch.randn(shape, requires_grad=True)
    plain = layer(features)
    with quick_convolutions(PLAIN_CPU):
        quick = layer(features)
    assert (type(quick.grad_fn) is not type(plain.grad_fn)) == is_quick
    gradient = torch.randn_like(plain)
    results = [(each, *torch.autograd.grad(each, [features, *layer.parameters()], gradient)) for each in (quick, plain)]
    for found, expected in zip(*results, strict=True):
        assert (found - expected).abs().max() < 1e-4 * expected.abs().max()


@pytest.mark.parametrize("shape", [(64, 576), (96, 24)])
def test_muon_evens_out_an_updates_singular_values(shape):
    torch.manual_seed(0)
    update = torch.randn(shape) * torch.logspace(0, -1, shape[0])[:, None]
    values = torch.linalg.svdvals(_orthogonalised(update))
    assert values.min() > 0.6
    assert values.max() < 1.25
