"""A training step as a CUDA graph. Python takes several times as long to launch its kernels as a GPU to run them."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from epith_core.inference.device import Device

PLAIN_CALLS = 3
"""These come first, so that the optimiser has made its state and cuDNN has chosen its kernels."""


def quickened(step: Callable[..., Tensor], device: Device) -> Callable[..., Tensor]:
    """`step` takes tensors whose shapes never change. Any other value that changes must live in a tensor."""
    return _Replayed(step) if device.torch_device.type == "cuda" else step


class _Replayed:
    def __init__(self, step: Callable[..., Tensor]) -> None:
        self._step, self._calls = step, 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= PLAIN_CALLS:
            return self._call_plainly(*inputs)
        if self._calls == PLAIN_CALLS + 1:
            self._inputs = [each.clone() for each in inputs]
            # The app's other threads may be segmenting meanwhile.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._result = self._step(*self._inputs)
        for recorded, given in zip(self._inputs, inputs, strict=True):
            recorded.copy_(given)
        self._graph.replay()
        return self._result.clone()

    def _call_plainly(self, *inputs: Tensor) -> Tensor:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            result = self._step(*inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        return result
