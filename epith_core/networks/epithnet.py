"""EpithNet-16, -32, -64 and -mc (Sornapudi et al. 2020), run patch by patch as in the paper, or densely.

The dense layers are written as convolutions. Once the features are as coarse as the output, pooling keeps its
resolution and what follows is dilated, so one pass over a tile covers every patch in it.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from epith_core.networks.card import ModelCard
from epith_core.networks.network import Network
from epith_core.networks.tile_rules import TileRules

PATCH_SIDES = {"epithnet-16": (16,), "epithnet-32": (32,), "epithnet-64": (64,), "epithnet-mc": (64, 32, 16)}
"""One for each branch."""
CONV_WIDTHS = (32, 64, 128, 256)
DENSE_WIDTH = 512
POOLED_SIDE = 4
LONE_PATCH_STRIDE = 16
PATCHES_AT_ONCE = 16
SLIDING_VALUES_A_PIXEL = 3300
"""Overstated: a sliding window takes a minute a megapixel, so only small tiles keep progress and cancelling prompt."""


class _Dense(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        if features.shape[2:] != self.kernel_size or self.dilation != (1, 1):
            return super().forward(features)
        # For lone patches, a matrix product is faster than the equal convolution.
        rows, weights = (each.permute(0, 2, 3, 1).flatten(1) for each in (features, self.weight))
        return functional.linear(rows, weights, self.bias)[:, :, None, None]


def _dense_layers(first: nn.Conv2d, count: int) -> nn.Sequential:
    layers = [first, *(_Dense(DENSE_WIDTH, DENSE_WIDTH, 1) for _ in range(count - 1))]
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.LeakyReLU(0.1), nn.Dropout(0.0))))


def _centre(features: Tensor, side_less: int) -> Tensor:
    trim = side_less // 2
    return features[:, :, trim:-trim, trim:-trim] if trim else features


class Branch(nn.Module):
    """The layers for one patch size. With `joins`, each convolution also takes in a wider branch's features."""

    def __init__(self, patch_px: int, channels: int, stride: int, *, joins: bool) -> None:
        super().__init__()
        self.patch_px = patch_px
        self.convs, self.joins, self.pools = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        self.strides = []
        reached = dilation = 1
        for level, width in enumerate(CONV_WIDTHS[: int(math.log2(patch_px // POOLED_SIDE))]):
            self.strides.append(reached)
            side = 3 if level else 5
            self.convs.append(nn.Conv2d(channels, width, side, padding=side // 2 * dilation, dilation=dilation))
            if joins:
                self.joins.append(nn.Conv2d(2 * width, width, 1))
            if reached < stride:
                self.pools.append(nn.MaxPool2d(2))
                reached *= 2
            else:
                self.pools.append(nn.MaxPool2d(2, stride=1, dilation=dilation))
                dilation *= 2
            channels = width
        self.dense = _dense_layers(_Dense(channels, DENSE_WIDTH, POOLED_SIDE, stride // reached, dilation=dilation), 3)

    def forward(self, features: Tensor, wider: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The last dense layer's output, and each convolution's."""
        levels = []
        for level, (conv, pool) in enumerate(zip(self.convs, self.pools, strict=True)):
            features = torch.relu(conv(features))
            if wider:
                cropped = _centre(wider[level], self.patch_px // self.strides[level])
                features = torch.relu(self.joins[level](torch.cat([cropped, features], 1)))
            levels.append(features)
            features = pool(features)
        return self.dense(features), levels


class EpithNet(Network):
    def __init__(self, card: ModelCard) -> None:
        """The same weights fit at any stride and with either evaluation."""
        super().__init__()
        patch_sides, output_stride = PATCH_SIDES[card.architecture], card.output_stride
        self.patch_px, self.lone_patches = patch_sides[0], card.evaluation == "patches"
        stride = LONE_PATCH_STRIDE if self.lone_patches else output_stride
        self.branches = nn.ModuleList(
            Branch(side, card.channels, stride, joins=side < self.patch_px) for side in patch_sides
        )
        joint = len(patch_sides) > 1
        self.joint = (
            _dense_layers(_Dense(len(patch_sides) * DENSE_WIDTH, DENSE_WIDTH, 1), 2) if joint else nn.Identity()
        )
        self.head = _Dense(DENSE_WIDTH, 1, 1)
        self._overhang_px = (self.patch_px - output_stride) // 2
        blind_cells = math.ceil((self.patch_px - output_stride - self._overhang_px) / output_stride)
        # In a tile, the padded convolutions together reach a quarter of a patch beyond it.
        reach_px = blind_cells * output_stride + (0 if self.lone_patches else self.patch_px // 4)
        values = SLIDING_VALUES_A_PIXEL if self.lone_patches else len(patch_sides) * (100 + 4000 // output_stride**2)
        margin = math.ceil(reach_px / output_stride) * output_stride
        self.rules = TileRules(output_stride, output_stride, margin, values, blind_cells)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None and layer is not self.head:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def training_logits(self, pixels: Tensor) -> Tensor:
        """One logit for each whole patch of the input; given a lone patch, this is the paper's network."""
        outputs, levels = [], list[Tensor]()
        for index, branch in enumerate(self.branches):
            output, levels = branch(_centre(pixels, self.patch_px - (self.patch_px >> index)), levels)
            outputs.append(output)
        joined = self.joint(torch.cat(outputs, 1)) if len(outputs) > 1 else outputs[0]
        # The paper's tanh, moved onto 0 to 1, is a sigmoid of twice its argument.
        logits: Tensor = 2 * self.head(joined)
        return logits

    def forward(self, pixels: Tensor) -> Tensor:
        stride, blind_cells = self.rules.output_stride, self.rules.blind_cells
        first = blind_cells * stride - self._overhang_px
        last = blind_cells * stride - (self.patch_px - stride - self._overhang_px)
        whole_patches = pixels[:, :, first : -last or None, first : -last or None]
        logits = self._slide_window(whole_patches) if self.lone_patches else self.training_logits(whole_patches)
        return functional.pad(logits, [blind_cells] * 4)

    def _slide_window(self, pixels: Tensor) -> Tensor:
        stride = self.rules.output_stride
        windows = pixels.unfold(2, self.patch_px, stride).unfold(3, self.patch_px, stride)
        windows = windows.permute(0, 2, 3, 4, 5, 1)
        count, rows, columns = windows.shape[:3]
        at_once = PATCHES_AT_ONCE * (64 // self.patch_px) ** 2 * (1 if pixels.is_cpu else 256)
        logits = [
            self.training_logits(windows[torch.unravel_index(batch, (count, rows, columns))].permute(0, 3, 1, 2))
            for batch in torch.arange(count * rows * columns, device=pixels.device).split(at_once)
        ]
        return torch.cat(logits).view(count, 1, rows, columns)
