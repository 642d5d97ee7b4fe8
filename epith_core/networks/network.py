"""The contract that every architecture keeps."""

from typing import NamedTuple

from torch import Tensor, nn

from epith_core.networks.tile_rules import TileRules


class FeatureMaps(NamedTuple):
    """What a network sees, for Teach. Each map covers the whole input, at any resolution."""

    decoded: list[Tensor]
    deep: list[Tensor]
    texture: Tensor


class Network(nn.Module):
    """`forward` maps N × C × H × W, from `network_input`, to logits, N × K × H/s × W/s, where s is the output stride.

    The first output is epithelium. If the card says `tells_kinds`, the second is squamous against glandular.
    Cell (i, j) stands for the s × s input pixels from (i·s, j·s). Unless its tiles are blended, a cell depends only on
    input within the margin, so overlapping tiles give what the whole image would.
    """

    rules: TileRules

    def training_logits(self, pixels: Tensor) -> Tensor:
        """`forward` without its blind cells."""
        logits: Tensor = self(pixels)
        return logits

    def load_pretrained(self) -> None:
        """Start from public weights, if the architecture has any."""

    def feature_maps(self, pixels: Tensor) -> FeatureMaps:
        """Needed if the architecture's entry says `guides_teaching`."""
        raise NotImplementedError
