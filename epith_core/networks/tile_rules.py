"""What the tiler must know about a network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TileRules:
    """Lengths are in the network's input pixels."""

    output_stride: int
    """The side of the square of pixels that one output cell stands for."""
    alignment: int
    """The input's sides, and the origins of tiles, are multiples of this."""
    margin: int
    """A multiple of `alignment`. Cells nearer than this to the input's edge lack context."""
    values_a_pixel: int
    """Roughly how many features are in memory at once, for each input pixel."""
    blind_cells: int = 0
    """How many cells along each edge the network does not compute at all. They hold zero, and must not train."""
    blended_window_px: int | None = None
    """Set for a network in which every cell depends on the whole input, so that no margin makes tiles agree.

    It runs on windows of at most this side. They overlap by twice the margin, and fade into each other there.
    """
