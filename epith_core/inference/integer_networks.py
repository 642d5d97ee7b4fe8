"""The compact network's and the dense EpithNets' forward passes, told in fused layers.

Each takes a window's pixels and gives the logits of `cells`, a box of the window's output grid.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from epith_core.geometry import Box, Size
from epith_core.inference.integer_layers import LINEAR, RELU, Features, Layers, joined

HEAD_VALUES_AT_ONCE = 500_000
STEM_ROWS = 96
DENSE_CELLS = Size(240, 24)


def compact_logits(layers: Layers, network: Any, pixels: Features, cells: Box) -> Tensor:
    features, stages = _pooled_stem(layers, network, pixels), []
    for stage in (network.stage4, network.stage8, network.stage16):
        for block in stage:
            inner = layers.conv(block.first, features, RELU)
            if inner.values.shape != features.values.shape:
                features = layers.conv(block.shortcut, features, LINEAR)
            features = layers.conv(block.second, inner, RELU, plus=features)
        stages.append(features)
    features = layers.conv(network.top16, stages.pop(), LINEAR)
    for block in (network.down8, network.down4):
        features = layers.conv(block.lateral, stages.pop(), RELU, plus=features.enlarged())
        features = layers.conv(block.blend, features, RELU)
    return _head(network.head, features[cells.top : cells.bottom, cells.left : cells.right])


def _pooled_stem(layers: Layers, network: Any, pixels: Features) -> Features:
    """In bands, as the stem's output is four times the size of any other and would not stay in cache."""
    stride, bands = network.output_stride, []
    for top in range(0, len(pixels.values) // stride, STEM_ROWS):
        above = min(top, 2)
        band = pixels[(top - above) * stride : (top + STEM_ROWS + 1) * stride, :]
        bands.append(layers.conv(network.stem, band, RELU).pooled(network.pool)[above : above + STEM_ROWS, :])
    return replace(bands[0], values=torch.cat([band.values for band in bands]))


def epithnet_logits(layers: Layers, network: Any, pixels: Features, cells: Box) -> Tensor:
    pooled = _pooled_branches(layers, network, pixels)
    logits = torch.empty(cells.shape)
    # The dense layers are nearly all of the work. They see no margin, and a few cells at a time stay in cache.
    for top in range(cells.top, cells.bottom, DENSE_CELLS.height):
        for left in range(cells.left, cells.right, DENSE_CELLS.width):
            part = Box(left, top, left + DENSE_CELLS.width, top + DENSE_CELLS.height).intersect(cells)
            patches = Box(*(edge - network.blind_cells for edge in part))
            outputs = [
                _dense(layers, branch.dense, features[_under(branch.dense[0], patches)])
                for branch, features in zip(network.branches, pooled, strict=True)
            ]
            last = _dense(layers, network.joint, joined(*outputs)) if len(outputs) > 1 else outputs[0]
            logits[part.slices_in(cells)] = 2 * _head(network.head, last)
    return logits


def _pooled_branches(layers: Layers, network: Any, pixels: Features) -> list[Features]:
    beyond_cell = network.patch_px - network.output_stride
    first = network.blind_cells * network.output_stride - beyond_cell // 2
    last = first - beyond_cell % 2
    pixels = pixels[first : -last or None, first : -last or None]
    pooled, levels = [], list[Features]()
    for branch in network.branches:
        features, wider, levels = _centre(pixels, network.patch_px - branch.patch_px), levels, []
        for level, (conv, pool) in enumerate(zip(branch.convs, branch.pools, strict=True)):
            features = layers.conv(conv, features, RELU)
            if wider:
                cropped = _centre(wider[level], branch.patch_px // branch.strides[level])
                features = layers.conv(branch.joins[level], joined(cropped, features), RELU)
            levels.append(features)
            features = features.pooled(pool)
        pooled.append(features)
    return pooled


def _under(conv: Any, outputs: Box) -> tuple[slice, slice]:
    """The rows and columns that an unpadded convolution reads for these outputs."""
    step, reach = conv.stride[0], conv.dilation[0] * (conv.kernel_size[0] - 1) + 1
    rows = slice(outputs.top * step, (outputs.bottom - 1) * step + reach)
    return rows, slice(outputs.left * step, (outputs.right - 1) * step + reach)


def _head(head: Any, features: Features) -> Tensor:
    """In float32, a few rows at a time so that they stay in cache."""
    weights = head.weight.flatten() * features.scale
    rows = features.values.split(max(1, HEAD_VALUES_AT_ONCE // features.values[0].numel()))
    logits: Tensor = torch.cat([each.float() @ weights for each in rows]) + (head.bias - features.zero @ weights)
    return logits


def _dense(layers: Layers, stack: Any, features: Features) -> Features:
    for layer, activation in zip(stack[::3], stack[1::3], strict=True):
        features = layers.conv(layer, features, activation.negative_slope)
    return features


def _centre(features: Features, side_less: int) -> Features:
    trim = slice(side_less // 2, -(side_less // 2) or None)
    return features[trim, trim]
