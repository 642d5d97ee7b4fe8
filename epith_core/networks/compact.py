"""The default network: ResNet-18 up to its third stage, and a light top-down decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from epith_core.networks.network import Network

DECODER_WIDTH = 64


def _conv_norm(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.first = _conv_norm(inputs, outputs, 3, stride)
        self.second = _conv_norm(outputs, outputs, 3)
        self.shortcut = _conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.second(torch.relu(self.first(features))) + self.shortcut(features))


class TopDownBlock(nn.Module):
    """Adds an encoder stage's detail to the coarser features, enlarged."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.lateral = _conv_norm(inputs, DECODER_WIDTH, 1)
        self.blend = _conv_norm(DECODER_WIDTH, DECODER_WIDTH, 3)

    def forward(self, coarse: Tensor, detail: Tensor) -> Tensor:
        enlarged = functional.interpolate(coarse, scale_factor=2.0, mode="nearest")
        return torch.relu(self.blend(torch.relu(self.lateral(detail) + enlarged)))


class Compact(Network):
    output_stride = 4
    alignment = 16
    margin = 128

    def __init__(self, channels: int = 3) -> None:
        super().__init__()
        self.stem = _conv_norm(channels, 64, 7, 2)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.stage4 = nn.Sequential(ResidualBlock(64, 64), ResidualBlock(64, 64))
        self.stage8 = nn.Sequential(ResidualBlock(64, 128, 2), ResidualBlock(128, 128))
        self.stage16 = nn.Sequential(ResidualBlock(128, 256, 2), ResidualBlock(256, 256))
        self.top16 = _conv_norm(256, DECODER_WIDTH, 1)
        self.down8 = TopDownBlock(128)
        self.down4 = TopDownBlock(64)
        self.head = nn.Conv2d(DECODER_WIDTH, 1, 1)

    def features(self, pixels: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The encoder's maps, then the decoder's, each at strides 4, 8 and 16."""
        at4 = self.stage4(self.pool(self.stem(pixels).relu_()))
        at8 = self.stage8(at4)
        at16 = self.stage16(at8)
        decoded16 = self.top16(at16)
        decoded8 = self.down8(decoded16, at8)
        return [at4, at8, at16], [self.down4(decoded8, at4), decoded8, decoded16]

    def forward(self, pixels: Tensor) -> Tensor:
        _, (finest, *_) = self.features(pixels)
        logits: Tensor = self.head(finest)
        return logits
