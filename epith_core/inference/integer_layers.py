"""Layers in 8-bit integers through oneDNN, each fused with its batch norm, shortcut and activation.

Every layer's range is fixed once for a model, so a pixel's result does not depend on the tile it is in.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

from epith_core.inference.folding import folded
from epith_core.inference.winograd import TAPS, WinogradConv

LARGEST_PAIR = 126
"""Processors without VNNI add the products of two neighbouring channels in 16 bits, which more could overflow."""
DEEPEST_HEADROOM = 2.5
"""Real tissue excites the first layer about as much as the probe does, and the last ones two or three times as much."""
RELU, LINEAR = 0.0, 1.0
"""An activation is given by its slope below zero."""


@dataclass(frozen=True)
class Features:
    """Rows × columns × channels that stand for (values - zero) · scale, with a scale for each channel."""

    values: Tensor
    scale: Tensor
    zero: Tensor

    def __getitem__(self, cells: tuple[slice, slice]) -> "Features":
        return replace(self, values=self.values[cells])

    def real(self) -> Tensor:
        return (self.values - self.zero) * self.scale

    def enlarged(self) -> "Features":
        rows, columns, channels = self.values.shape
        doubled = self.values[:, None, :, None].expand(rows, 2, columns, 2, channels)
        return replace(self, values=doubled.reshape(2 * rows, 2 * columns, channels))

    def pooled(self, pool: Any) -> "Features":
        """A `MaxPool2d` of features that are not negative. torch's own is slow on bytes, as it also finds indices."""
        values = self.values
        for axis in (0, 1):
            values = _largest_along(values.movedim(axis, 0), pool).movedim(0, axis)
        return replace(self, values=values)


def _largest_along(values: Tensor, pool: Any) -> Tensor:
    count = (len(values) + 2 * pool.padding - pool.dilation * (pool.kernel_size - 1) - 1) // pool.stride + 1
    starts = [tap * pool.dilation - pool.padding for tap in range(pool.kernel_size)]
    largest = reduce(torch.maximum, (values[start :: pool.stride][:count] for start in starts if start >= 0))
    for start in (start for start in starts if start < 0):
        torch.maximum(largest[1:], values[start + pool.stride :: pool.stride][: count - 1], out=largest[1:])
    return largest


def joined(*parts: Features) -> Features:
    values, scales, zeros = zip(*((part.values, part.scale, part.zero) for part in parts), strict=True)
    return Features(torch.cat(values, 2), torch.cat(scales), torch.cat(zeros))


class Layers(Protocol):
    def conv(self, layer: nn.Module, features: Features, slope: float, plus: Features | None = None) -> Features:
        """`layer` is a convolution, with or without its batch norm. The sum may overwrite `plus`."""


class RangeFinder:
    """Runs the layers in float32, and notes the range of each one's output."""

    def __init__(self) -> None:
        self.ranges: dict[nn.Module, tuple[float, float]] = {}

    def conv(self, layer: nn.Module, features: Features, slope: float, plus: Features | None = None) -> Features:
        values = _rows_first(layer(_channels_first(features.real())))
        values = functional.leaky_relu(values + plus.real() if plus else values, slope)
        # Rounded, since the last digits vary with the number of threads, and would change every later rounding.
        least, most = (float(extreme.bfloat16()) for extreme in (values.min(), values.max()))
        self.ranges[layer] = min(0, least), max(1e-6, most)
        return Features(values, torch.ones(values.shape[2]), torch.zeros(values.shape[2]))


class IntegerLayers:
    """Packs each layer's weights the first time it runs, when the scales of its input are known."""

    def __init__(self, ranges: dict[nn.Module, tuple[float, float]]) -> None:
        headrooms = torch.linspace(1, DEEPEST_HEADROOM, len(ranges)).tolist()
        self._ranges = {
            layer: (least * headroom, most * headroom)
            for (layer, (least, most)), headroom in zip(ranges.items(), headrooms, strict=True)
        }
        self._convs: dict[nn.Module, _Conv] = {}

    def conv(self, layer: nn.Module, features: Features, slope: float, plus: Features | None = None) -> Features:
        if layer not in self._convs:
            conv: Any = folded(layer)
            kind = _Winograd if _suits_winograd(conv) else _Direct
            self._convs[layer] = kind(conv, features, slope, plus, self._ranges[layer])
        return self._convs[layer](features, plus)


def _suits_winograd(conv: Any) -> bool:
    is_large = conv.kernel_size == (TAPS, TAPS) and conv.stride == (1, 1) and conv.in_channels >= 128
    return is_large and not torch.cpu._is_vnni_supported()


class _Conv:
    """The input's scales and zeros go into the weights and the bias, which leaves oneDNN its quickest kernels."""

    def __init__(
        self, conv: Any, features: Features, slope: float, plus: Features | None, span: tuple[float, float]
    ) -> None:
        self._conv, self._slope = conv, slope
        self._step = (span[1] - span[0]) / 255
        self._zero = round(-span[0] / (span[1] - span[0]) * 255)
        self._scale, self._zeros = torch.full_like(conv.bias, self._step), torch.full_like(conv.bias, self._zero)
        exact = conv.weight * features.scale[:, None, None]
        rounded, typical = self._pack(exact, features).double().sum((2, 3)), features.values.double().mean((0, 1))
        # The bias makes up for the rounded weights, so that a typical input gives just what it should.
        self._bias = (conv.bias + exact.double().sum((2, 3)) @ (typical - features.zero) - rounded @ typical).float()
        if plus:
            self._bias -= plus.zero * plus.scale

    def __call__(self, features: Features, plus: Features | None) -> Features:
        return Features(self._run(features, plus), self._scale, self._zeros)

    def _pack(self, weights: Tensor, features: Features) -> Tensor:
        """Keep the weights in the kernel's own form, and give them back as they were rounded."""
        raise NotImplementedError

    def _run(self, features: Features, plus: Features | None) -> Tensor:
        raise NotImplementedError

    def _activated_bytes(self, sums: Tensor) -> Tensor:
        """For a leaky ReLU, which oneDNN's convolutions do not fuse."""
        activated = functional.leaky_relu_(sums, self._slope)
        return torch.add(self._zeros + 0.5, activated, alpha=1 / self._step, out=sums).clamp_(0, 255).short().byte()


class _Direct(_Conv):
    def _pack(self, weights: Tensor, features: Features) -> Tensor:
        conv = self._conv
        # oneDNN pads with bytes of 0, which stand for 0 only where the zero is 0.
        self._border = conv.padding[0] if features.zero.any() else 0
        self._geometry = conv.stride, (0, 0) if self._border else conv.padding, conv.dilation, 1
        whole, steps = _rounded(weights)
        shape = list(_channels_first(features.values).shape)
        packed = torch.ops.onednn.qconv_prepack(whole, steps, 1.0, 0, *self._geometry, shape)
        self._weights = packed, steps, torch.zeros(len(steps), dtype=torch.int64)
        return whole * steps[:, None, None, None]

    def _run(self, features: Features, plus: Features | None) -> Tensor:
        values, convolve = features.values, torch.ops.onednn.qconv2d_pointwise
        if self._border:
            values = functional.pad(values, (0, 0, *[self._border] * 4), value=float(features.zero[0]))
        inputs = _channels_first(values), 1.0, 0, *self._weights
        activation: tuple[str, list[float], str] = "relu" if self._slope == RELU else "none", [], ""
        if RELU < self._slope < LINEAR:
            real = convolve(*inputs, self._bias, *self._geometry, 1.0, 0, torch.float32, *activation)
            return self._activated_bytes(_rows_first(real))
        rest = self._bias, *self._geometry, self._step, self._zero, None
        if plus is None:
            return _rows_first(convolve(*inputs, *rest, *activation))
        summed = float(plus.scale[0]), 0, "sum", None
        return _rows_first(convolve.binary(*inputs, _channels_first(plus.values), *rest, *summed, *activation))


class _Winograd(_Conv):
    def _pack(self, weights: Tensor, features: Features) -> Tensor:
        self._winograd = WinogradConv(weights, self._conv.dilation[0])
        return weights

    def _run(self, features: Features, plus: Features | None) -> Tensor:
        return self._activated_bytes(self._winograd(features.values).add_(self._bias))


def _rounded(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and what one stands for in each output channel.

    Each weight takes over the rounding error of the one before. Neighbouring inputs are alike and none is negative,
    so these errors cancel, where plain rounding would shift the whole output.
    """
    pairs = 2 * weights if weights.shape[1] % 4 else weights[:, ::2] + weights[:, 1::2]
    steps = torch.maximum(pairs.abs().amax((1, 2, 3)), weights.abs().amax((1, 2, 3))).clamp(min=1e-12) / LARGEST_PAIR
    totals = (weights.flatten(1) / steps[:, None]).cumsum(1).round()
    return functional.pad(totals, (1, 0)).diff().to(torch.int8).view(weights.shape), steps


def _channels_first(values: Tensor) -> Tensor:
    return values.contiguous()[None].permute(0, 3, 1, 2)


def _rows_first(batch: Tensor) -> Tensor:
    return batch[0].permute(1, 2, 0)
