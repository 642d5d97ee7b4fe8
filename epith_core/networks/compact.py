"""The default network: ResNet-18 up to its third stage, and a light top-down decoder."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional

from epith_core.networks.card import ModelCard
from epith_core.networks.network import FeatureMaps, Network
from epith_core.networks.pretrained import for_our_input, hub_weights
from epith_core.networks.tile_rules import TileRules

DECODER_WIDTH = 64
RESNET_18 = "timm/resnet18.tv_in1k"
_RESNET_NAMES = {
    r"^conv1": "stem.0",
    r"^bn1": "stem.1",
    r"^layer1": "stage4",
    r"^layer2": "stage8",
    r"^layer3": "stage16",
    r"conv1": "first.0",
    r"bn1": "first.1",
    r"conv2": "second.0",
    r"bn2": "second.1",
    r"downsample": "shortcut",
}


def conv_norm(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.first = conv_norm(inputs, outputs, 3, stride)
        self.second = conv_norm(outputs, outputs, 3)
        self.shortcut = conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.second(torch.relu(self.first(features))) + self.shortcut(features))


class TopDownBlock(nn.Module):
    """Adds an encoder stage's detail to the coarser features, enlarged."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.lateral = conv_norm(inputs, DECODER_WIDTH, 1)
        self.blend = conv_norm(DECODER_WIDTH, DECODER_WIDTH, 3)

    def forward(self, coarse: Tensor, detail: Tensor) -> Tensor:
        enlarged = functional.interpolate(coarse, scale_factor=2.0, mode="nearest")
        return torch.relu(self.blend(torch.relu(self.lateral(detail) + enlarged)))


class Compact(Network):
    rules = TileRules(output_stride=4, alignment=16, margin=128, values_a_pixel=50)

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.stem = conv_norm(card.channels, 64, 7, 2)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.stage4 = nn.Sequential(ResidualBlock(64, 64), ResidualBlock(64, 64))
        self.stage8 = nn.Sequential(ResidualBlock(64, 128, 2), ResidualBlock(128, 128))
        self.stage16 = nn.Sequential(ResidualBlock(128, 256, 2), ResidualBlock(256, 256))
        self.top16 = conv_norm(256, DECODER_WIDTH, 1)
        self.down8 = TopDownBlock(128)
        self.down4 = TopDownBlock(64)
        self.head = nn.Conv2d(DECODER_WIDTH, card.outputs, 1)

    def feature_maps(self, pixels: Tensor) -> FeatureMaps:
        at4 = self.stage4(self.pool(self.stem(pixels).relu_()))
        at8 = self.stage8(at4)
        at16 = self.stage16(at8)
        decoded16 = self.top16(at16)
        decoded8 = self.down8(decoded16, at8)
        return FeatureMaps([self.down4(decoded8, at4), decoded8, decoded16], [at8, at16], at4)

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.head(self.feature_maps(pixels).decoded[0])
        return logits

    def load_pretrained(self) -> None:
        weights = {}
        for name, values in hub_weights(RESNET_18).items():
            for pattern, replacement in _RESNET_NAMES.items():
                name = re.sub(pattern, replacement, name)
            weights[name] = values
        weights["stem.0.weight"], shift = for_our_input(weights["stem.0.weight"])
        weights["stem.1.running_mean"] -= shift
        for part in ("stem", "stage4", "stage8", "stage16"):
            own = {key.removeprefix(f"{part}."): each for key, each in weights.items() if key.startswith(f"{part}.")}
            self.get_submodule(part).load_state_dict(own)
