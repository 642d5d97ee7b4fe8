"""The two U-Nets: the EpithNet paper's UNet-64, and the one for breast epithelium."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from epith_core.networks.card import ModelCard
from epith_core.networks.network import Network
from epith_core.networks.tile_rules import TileRules

TILE_PX = 64
BREAST_WIDTHS = {"breast-unet": 32, "breast-unet-slim": 8}


def _block(inputs: int, outputs: int, *, normalised: bool) -> nn.Sequential:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        layers.append(nn.Conv2d(width, outputs, 3, padding=1, bias=not normalised))
        layers.extend([nn.BatchNorm2d(outputs), nn.ReLU()] if normalised else [nn.ReLU()])
    return nn.Sequential(*layers)


class UNet(Network):
    def __init__(self, channels: int, width: int, depth: int, *, normalised: bool) -> None:
        super().__init__()
        widths = [width << level for level in range(depth + 1)]
        self.down = nn.ModuleList(
            _block(inputs, outputs, normalised=normalised)
            for inputs, outputs in zip([channels, *widths], widths, strict=False)
        )
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * each, each, 2, 2) for each in widths[-2::-1])
        self.up = nn.ModuleList(_block(2 * each, each, normalised=normalised) for each in widths[-2::-1])
        self.head: nn.Module = nn.Conv2d(width, 1, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer is not self.head:
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, pixels: Tensor) -> Tensor:
        skipped = [self.down[0](pixels)]
        for block in list(self.down)[1:]:
            skipped.append(block(functional.max_pool2d(skipped[-1], 2)))
        features = skipped.pop()
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            features = block(torch.cat([skipped.pop(), enlarge(features)], 1))
        logits: Tensor = self.head(features)
        return logits


class BreastUNet(UNet):
    def __init__(self, card: ModelCard) -> None:
        super().__init__(card.channels, BREAST_WIDTHS[card.architecture], depth=5, normalised=True)
        self.rules = TileRules(output_stride=1, alignment=32, margin=192, values_a_pixel=200)


class UNet64(UNet):
    """The classic U-Net. Its 24th convolution narrows the features to one map for each class."""

    def __init__(self, card: ModelCard) -> None:
        super().__init__(card.channels, width=64, depth=4, normalised=False)
        maps, choice = nn.Conv2d(64, 2, 3, padding=1), nn.Conv2d(2, 1, 1)
        # All learning passes through these two maps, so they start well above the rectifier's bend and cancel out.
        maps.bias, choice.bias = nn.Parameter(torch.full((2,), 5.0)), nn.Parameter(torch.zeros(1))
        choice.weight = nn.Parameter(torch.tensor([1.0, -1.0]).view(1, 2, 1, 1))
        self.head = nn.Sequential(maps, nn.LeakyReLU(0.1), choice)
        self.lone_patches = card.evaluation == "patches"
        alignment, margin = (TILE_PX, 0) if self.lone_patches else (16, 112)
        self.rules = TileRules(1, alignment, margin, values_a_pixel=400)

    def forward(self, pixels: Tensor) -> Tensor:
        if not self.lone_patches:
            return super().forward(pixels)
        count, channels, height, width = pixels.shape
        rows, columns = height // TILE_PX, width // TILE_PX
        tiles = pixels.reshape(count, channels, rows, TILE_PX, columns, TILE_PX).permute(0, 2, 4, 3, 5, 1)
        logits = super().forward(tiles.reshape(-1, TILE_PX, TILE_PX, channels).permute(0, 3, 1, 2))
        return logits.reshape(count, rows, columns, TILE_PX, TILE_PX).transpose(2, 3).reshape(count, 1, height, width)
