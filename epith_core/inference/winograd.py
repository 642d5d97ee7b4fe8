"""An EpithNet's first dense layer, a 4 × 4 convolution, with a seventh of the multiplications.

Winograd's F(6 × 6, 4 × 4): treat rows and kernels as polynomials, multiply their values at nine points, and
interpolate. In float32 it beats 8-bit integers on processors that lack VNNI.
"""

import torch
from torch import Tensor
from torch.nn import functional

OUTPUTS, TAPS = 6, 4
SIDE = OUTPUTS + TAPS - 1
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5, 4)
"""The last point is always infinity."""


def transforms(outputs: int, taps: int) -> tuple[Tensor, Tensor, Tensor]:
    """Along one axis: the matrices that take inputs to the points, weights to the points, and products to outputs."""
    side = outputs + taps - 1

    def evaluation(terms: int) -> Tensor:
        finite = torch.tensor(POINTS[: side - 1], dtype=torch.float64)[:, None] ** torch.arange(terms)
        return torch.cat([finite, torch.eye(terms, dtype=torch.float64)[-1:]])

    spread, gather = evaluation(side).inverse().T, evaluation(outputs).T
    return spread.float().contiguous(), evaluation(taps).float(), gather.float().contiguous()


class WinogradConv:
    """Without padding or bias. A dilated convolution is a plain one on each of dilation² interleaved grids."""

    def __init__(self, weight: Tensor, dilation: int) -> None:
        self._dilation, self.block = dilation, OUTPUTS * dilation
        self._spread, along, self._gather = transforms(OUTPUTS, TAPS)
        taps = torch.kron(along, along)
        self._weights = (taps @ weight.permute(2, 3, 1, 0).reshape(TAPS**2, -1)).view(SIDE**2, weight.shape[1], -1)

    def __call__(self, values: Tensor) -> Tensor:
        """Rows × columns × channels, in and out. It is quickest when the output's sides are multiples of `block`."""
        dilation, reach = self._dilation, (TAPS - 1) * self._dilation
        rows, columns = values.shape[0] - reach, values.shape[1] - reach
        padded = functional.pad(values, (0, 0, 0, -columns % self.block, 0, -rows % self.block))
        grids = padded.unflatten(1, (-1, dilation)).unflatten(0, (-1, dilation))
        # Row and column within the block come first, then the block's row and grid, its column and grid, the channel.
        blocks = grids.unfold(0, SIDE, OUTPUTS).unfold(2, SIDE, OUTPUTS).permute(5, 6, 0, 1, 2, 3, 4)
        sums = _both_ways(self._spread, blocks.contiguous().float()).view(SIDE**2, -1, values.shape[2])
        sums = _both_ways(self._gather, sums @ self._weights).view(OUTPUTS, OUTPUTS, *blocks.shape[2:6], -1)
        return sums.permute(2, 0, 3, 4, 1, 5, 6).flatten(3, 5).flatten(0, 2)[:rows, :columns]


def _both_ways(matrix: Tensor, blocks: Tensor) -> Tensor:
    return matrix @ (matrix @ blocks.view(SIDE, -1)).view(len(matrix), SIDE, -1)
