"""The contract that every architecture keeps."""

from torch import nn


class Network(nn.Module):
    """`forward` maps N × C × H × W, from `network_input`, to logits of epithelium, N × 1 × H/s × W/s.

    Cell (i, j) stands for the s × s input pixels from (i·s, j·s). It depends only on input near it, so tiles that
    overlap by `margin` give what the whole image would.
    """

    output_stride: int
    """s."""
    alignment: int
    """The input's sides, and the origins of tiles, are multiples of this."""
    margin: int
    """Input pixels, a multiple of `alignment`. Cells nearer than this to the input's edge lack context."""
    blind_cells: int = 0
    """How many cells along each edge the network does not compute at all. They hold zero, and must not train."""
