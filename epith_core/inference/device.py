"""Where networks run, and in which precision."""

import logging
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from torch.nn import functional

from epith_core.errors import InputError
from epith_core.inference.device_choice import chosen_device


@dataclass(frozen=True)
class Device:
    torch_device: torch.device
    dtype: torch.dtype
    """A 16-bit type only where the hardware is fast at it; elsewhere it is slower than float32."""
    name: str
    notice: str = ""
    """Why a GPU was passed over."""

    @property
    def training_layout(self) -> torch.memory_format:
        """With channels last, batch norm and pooling on Apple's GPU crash or give wrong gradients."""
        return torch.contiguous_format if self.torch_device.type == "mps" else torch.channels_last

    @property
    def label(self) -> str:
        return f"{self.name} ({str(self.dtype).removeprefix('torch.')})"

    def sent(self, values: np.ndarray) -> torch.Tensor:
        """On this device. From pinned memory, CUDA copies without waiting for its earlier work."""
        tensor = torch.from_numpy(values)
        if self.torch_device.type == "cuda":
            return tensor.pin_memory().to(self.torch_device, non_blocking=True)
        return tensor.to(self.torch_device)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.torch_device.type, self.dtype, enabled=self.dtype != torch.float32)


PLAIN_CPU = Device(torch.device("cpu"), torch.float32, "CPU")


@cache
def best_device() -> Device:
    """The one that `EPITH_DEVICE` names. Otherwise CUDA, then Apple's GPU, then the processor: the first that works."""
    chosen = chosen_device()
    name = chosen or ("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")
    if name == "cpu":
        return best_cpu()
    try:
        return _tried(_gpu(torch.device(name)))
    except Exception as error:  # Drivers and builds of torch fail in many ways.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if chosen:
            raise InputError(f"EPITH_DEVICE is {chosen}, which does not work here: {cause}.") from error
        notice = f"The GPU could not be used, so Epith runs on the processor. {cause}."
        logging.getLogger(__name__).warning(notice)
        return replace(best_cpu(), notice=notice)


def _gpu(device: torch.device) -> Device:
    if device.type == "mps":
        return Device(device, torch.float32, "Apple GPU")
    if device.index is not None:
        torch.cuda.set_device(device)
    dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return Device(device, dtype, torch.cuda.get_device_name())


def _tried(device: Device) -> Device:
    """torch lists a card that is too old for its kernels, and fails only when something runs on it."""
    ones = torch.ones(1, 8, 8, 8, dtype=device.dtype).to(device.torch_device)
    if functional.conv2d(ones, ones).relu().sum().item() != ones.numel():
        raise ArithmeticError("It gave a wrong result")
    return device


def best_cpu() -> Device:
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return Device(torch.device("cpu"), torch.bfloat16, "CPU") if has_bfloat16 else PLAIN_CPU


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception of its own for it."""
    if isinstance(error, torch.OutOfMemoryError):
        return True
    words = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, RuntimeError) and any(each in str(error) for each in words)
