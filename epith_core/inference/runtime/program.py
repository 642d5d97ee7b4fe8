"""What ONNX Runtime needs beside a model file. It is small, as the weights are read from the model file itself."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epith_core.inference.runtime.session import open_session
from epith_core.networks.model import Weights
from epith_core.networks.tile_rules import TileRules


class Levels(NamedTuple):
    """A byte b stands for (b - zero) · step."""

    step: float
    zero: int

    @classmethod
    def spanning(cls, least: float, most: float) -> Levels:
        step = (max(most, 1e-6) - min(least, 0)) / 255
        return cls(step, round(-min(least, 0) / step))


@dataclass(frozen=True)
class Program:
    graph: bytes
    """ONNX, from 1 × H × W × RGB bytes to the outputs."""
    rules: TileRules
    multipliers: dict[str, bytes]
    """For each weight that becomes integers, what to multiply each output channel by first, as float32."""
    floats: tuple[str, ...]
    """The weights that are used as they are."""
    blocked: tuple[str, ...] = ()
    """The kernels that are rearranged by `in_blocks`."""
    input_scales: dict[str, bytes] = field(default_factory=dict)
    """For each linear layer, what its input channels are divided by and its weights multiplied by, as float32."""
    mean_error: float = 0
    """How far integers move the probability, on the probe picture."""

    def start(self, weights: Weights, threads: int) -> Any:
        filled: dict[str, np.ndarray] = {name: weights[name].astype(np.float32) for name in self.floats}
        filled |= {name: self.integers(name, weights) for name in self.multipliers}
        return open_session(self.graph, filled, threads)

    def integers(self, name: str, weights: Weights) -> NDArray[np.int8]:
        weight = in_blocks(weights[name]) if name in self.blocked else weights[name]
        if name in self.input_scales:
            weight = weight * np.frombuffer(self.input_scales[name], "<f4")
        return as_integers(weight, np.frombuffer(self.multipliers[name], "<f4"))


def in_blocks(kernel: np.ndarray) -> np.ndarray:
    """A kernel of stride 2 and odd side, as one of stride 1 on blocks of 2 × 2 pixels, with four times the channels.

    The runtime's quick kernels need a multiple of four channels, and its others need several times the memory.
    """
    outputs, channels, side, _ = kernel.shape
    before = side // 2 % 2
    even = np.pad(kernel, [(0, 0), (0, 0), *[(before, 1 - before)] * 2])
    blocks = even.reshape(outputs, channels, -1, 2, (side + 1) // 2, 2).transpose(0, 3, 5, 1, 2, 4)
    return blocks.reshape(outputs, 4 * channels, *blocks.shape[4:])


def as_integers(weight: np.ndarray, multipliers: NDArray[np.float32]) -> NDArray[np.int8]:
    """A convolution's kernel keeps its shape. A linear layer's matrix is transposed, as ONNX has it.

    In a kernel, each weight takes over the rounding error of the one before. Neighbouring inputs are alike and
    none is negative, so these errors cancel, where plain rounding would shift the whole output.
    """
    rows = weight.reshape(len(weight), -1) * multipliers[:, None]
    if weight.ndim == 2:
        return np.ascontiguousarray(np.rint(rows, out=rows).astype(np.int8).T)
    totals = np.rint(rows.cumsum(1, out=rows), out=rows)
    return np.asarray(np.diff(totals, prepend=np.float32(0)).astype(np.int8).reshape(weight.shape))
