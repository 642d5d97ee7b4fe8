"""3 × 3 convolutions and their gradients with a quarter of the multiplications, by Winograd's F(4 × 4, 3 × 3).

oneDNN's own already run at a processor's float32 peak, so only less arithmetic makes training faster there.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from epith_core.inference.device import PLAIN_CPU, Device

OUTPUTS, TAPS, SIDE = 4, 3, 6


def _evaluation(terms: int) -> Tensor:
    """Takes a polynomial's coefficients to its values at five points and at infinity."""
    finite = torch.tensor([0, 1, -1, 2, -2], dtype=torch.float64)[:, None] ** torch.arange(terms)
    return torch.cat([finite, torch.eye(terms, dtype=torch.float64)[-1:]])


_ALONG_ONE_AXIS = _evaluation(SIDE).inverse().T, _evaluation(TAPS), _evaluation(OUTPUTS).T
SPREAD, WEIGH, GATHER = (torch.kron(*[along.float().contiguous()] * 2) for along in _ALONG_ONE_AXIS)
"""They take inputs to the points, weights to the points, and the products there to outputs."""
FEWEST_CHANNELS = 32
FEWEST_CELLS = 256
"""With fewer channels the inputs' transform costs more than it saves, and with fewer cells the weights'."""
VALUES_AT_ONCE = 300_000
"""Of the output. The transforms of so many stay in cache."""


def quick_convolutions(device: Device) -> AbstractContextManager[object]:
    return _WinogradMode() if device == PLAIN_CPU else nullcontext()


class _WinogradMode(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.conv2d and not kwargs and _suits(*args):
            features, weight, bias = args[:3]
            sums = _Winograd.apply(features.permute(0, 2, 3, 1), weight)
            return (sums if bias is None else sums + bias).permute(0, 3, 1, 2)
        return func(*args, **kwargs or {})


def _suits(features: Tensor, weight: Tensor, _bias: Tensor | None, *geometry: object) -> bool:
    count, channels, rows, columns = features.shape
    keeps_size = weight.shape[2:] == (TAPS, TAPS) and geometry == ((1, 1), (1, 1), (1, 1), 1)
    pays = channels >= FEWEST_CHANNELS and count * rows * columns >= FEWEST_CELLS
    return keeps_size and pays and rows % OUTPUTS == columns % OUTPUTS == 0


class _Winograd(torch.autograd.Function):
    """Features are N × rows × columns × channels. At the points, they are 36 × blocks × channels."""

    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor) -> Tensor:
        weights = (WEIGH @ weight.permute(2, 3, 1, 0).reshape(TAPS**2, -1)).view(SIDE**2, weight.shape[1], -1)
        sums = features.new_empty(*features.shape[:3], len(weight))
        context.at_once, spread = max(1, VALUES_AT_ONCE // sums[0].numel()), []
        for part, out in zip(features.split(context.at_once), sums.split(context.at_once), strict=True):
            padded = functional.pad(part, (0, 0, 1, 1, 1, 1))
            blocks = padded.unfold(1, SIDE, OUTPUTS).unfold(2, SIDE, OUTPUTS).permute(4, 5, 0, 1, 2, 3)
            spread.append((SPREAD @ blocks.reshape(SIDE**2, -1)).view(SIDE**2, -1, part.shape[3]))
            _blocks(out).copy_((GATHER @ (spread[-1] @ weights).flatten(1)).view_as(_blocks(out)))
        context.save_for_backward(weights, *spread)
        return sums

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        weights, *spread = context.saved_tensors
        count, rows, columns, _ = gradient.shape
        of_weights = torch.zeros_like(weights)
        of_padded = gradient.new_zeros(count, rows + OUTPUTS, columns + OUTPUTS, weights.shape[1])
        parts = zip(spread, gradient.split(context.at_once), of_padded.split(context.at_once), strict=True)
        for inputs, part, out in parts:
            of_products = (GATHER.T @ _blocks(part).reshape(OUTPUTS**2, -1)).view(SIDE**2, -1, part.shape[3])
            of_weights.baddbmm_(inputs.mT, of_products)
            _add_overlapping(_blocks(out), SPREAD.T @ (of_products @ weights.mT).flatten(1))
        of_weight = (WEIGH.T @ of_weights.flatten(1)).view(TAPS, TAPS, *weights.shape[1:]).permute(3, 2, 0, 1)
        return of_padded[:, 1 : rows + 1, 1 : columns + 1], of_weight


def _blocks(features: Tensor) -> Tensor:
    """A view by row and column within the block, then image, the block's row and column, and channel."""
    return torch.permute(features.unflatten(2, (-1, OUTPUTS)).unflatten(1, (-1, OUTPUTS)), (2, 4, 0, 1, 3, 5))


def _add_overlapping(blocks: Tensor, wide: Tensor) -> None:
    """Each wide block's last two rows and columns fall on the next blocks."""
    wide, over = wide.view(SIDE, SIDE, *blocks[0, 0, :, 1:, 1:].shape), SIDE - OUTPUTS
    blocks[:, :, :, :-1, :-1] = wide[:OUTPUTS, :OUTPUTS]
    blocks[:over, :, :, 1:, :-1] += wide[OUTPUTS:, :OUTPUTS]
    blocks[:, :over, :, :-1, 1:] += wide[:OUTPUTS, OUTPUTS:]
    blocks[:over, :over, :, 1:, 1:] += wide[OUTPUTS:, OUTPUTS:]
