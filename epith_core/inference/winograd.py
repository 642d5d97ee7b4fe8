"""An EpithNet's first dense layer, a 4 × 4 convolution, with a seventh of the multiplications.

Winograd's F(6 × 6, 4 × 4): treat rows and kernels as polynomials, multiply their values at nine points, and
interpolate. In float32 it beats 8-bit integers on processors that lack VNNI.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

OUTPUTS, TAPS = 6, 4
SIDE = OUTPUTS + TAPS - 1
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5, 4)
"""The ninth is infinity."""
BLOCKS_AT_ONCE = 160


def _evaluation(terms: int) -> Tensor:
    finite = torch.tensor(POINTS, dtype=torch.float64)[:, None] ** torch.arange(terms)
    return torch.cat([finite, torch.eye(terms, dtype=torch.float64)[-1:]])


class WinogradConv:
    """Without padding or bias. A dilated convolution is a plain one on each of dilation² interleaved grids."""

    def __init__(self, weight: Tensor, dilation: int) -> None:
        self._dilation = dilation
        self._spread = _evaluation(SIDE).inverse().T.float().contiguous()
        self._gather = _evaluation(OUTPUTS).T.float().contiguous()
        taps = torch.kron(_evaluation(TAPS), _evaluation(TAPS)).float()
        self._weights = (taps @ weight.permute(2, 3, 1, 0).reshape(TAPS**2, -1)).view(SIDE**2, weight.shape[1], -1)

    def __call__(self, values: Tensor, finish: Callable[[Tensor], Tensor]) -> Tensor:
        """Rows × columns × channels of bytes, in and out. `finish` brings sums into that range while they are in cache."""
        dilation = self._dilation
        step, reach = OUTPUTS * dilation, (TAPS - 1) * dilation
        rows, columns = (math.ceil((side - reach) / step) for side in values.shape[:2])
        padded = functional.pad(
            values, (0, 0, 0, columns * step + reach - values.shape[1], 0, rows * step + reach - values.shape[0])
        )
        at_once = math.ceil(columns / max(1, round(columns * dilation**2 / BLOCKS_AT_ONCE)))
        output = values.new_empty(rows, OUTPUTS, dilation, columns, OUTPUTS, dilation, self._weights.shape[2])
        for row in range(rows):
            for first in range(0, columns, at_once):
                blocks = padded[row * step :, first * step :][: step + reach, : at_once * step + reach]
                output[row, :, :, first : first + at_once] = finish(self._row(blocks)).permute(0, 3, 2, 1, 4, 5)
        return output.view(rows * step, columns * step, -1)[: values.shape[0] - reach, : values.shape[1] - reach]

    def _row(self, values: Tensor) -> Tensor:
        dilation = self._dilation
        grids = values.unflatten(1, (-1, dilation)).unflatten(0, (SIDE, dilation))
        # Row in block, column in block; then block, its grid's row and column; then channel.
        blocks = grids.unfold(2, SIDE, OUTPUTS).permute(0, 5, 2, 1, 3, 4).contiguous().float()
        spread = self._spread @ (self._spread @ blocks.view(SIDE, -1)).view(SIDE, SIDE, -1)
        products = spread.view(SIDE**2, -1, values.shape[2]) @ self._weights
        gathered = self._gather @ (self._gather @ products.view(SIDE, -1)).view(OUTPUTS, SIDE, -1)
        return gathered.view(OUTPUTS, OUTPUTS, -1, dilation, dilation, products.shape[2])
