"""The small network that tells a crop's scale from the size of its cells."""

from torch import Tensor, nn

from epith_core.networks.compact import ResidualBlock, conv_norm
from epith_core.networks.network import Network
from epith_core.networks.tile_rules import TileRules


class ScaleFinder(Network):
    """Averaged over a crop, its outputs are log₂ of the µm per pixel, and the log of that guess's likely error."""

    rules = TileRules(output_stride=16, alignment=16, margin=0, values_a_pixel=20)

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            conv_norm(3, 24, 3, 2),
            nn.ReLU(),
            ResidualBlock(24, 48, 2),
            ResidualBlock(48, 80, 2),
            ResidualBlock(80, 128, 2),
            nn.Conv2d(128, 2, 1),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        outputs: Tensor = self.layers(pixels)
        return outputs
