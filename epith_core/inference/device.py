"""Where networks run, and in which precision."""

from dataclasses import dataclass
from functools import cache

import torch


@dataclass(frozen=True)
class Device:
    torch_device: torch.device
    dtype: torch.dtype
    """A 16-bit type only where the hardware is fast at it; elsewhere it is slower than float32."""
    name: str

    @property
    def label(self) -> str:
        return f"{self.name} ({str(self.dtype).removeprefix('torch.')})"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.torch_device.type, self.dtype, enabled=self.dtype != torch.float32)


PLAIN_CPU = Device(torch.device("cpu"), torch.float32, "CPU")


@cache
def best_device() -> Device:
    """CUDA, then Apple's GPU, then the processor."""
    if torch.cuda.is_available():
        dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
        return Device(torch.device("cuda"), dtype, torch.cuda.get_device_name())
    if torch.backends.mps.is_available():
        return Device(torch.device("mps"), torch.float32, "Apple GPU")
    return best_cpu()


def best_cpu() -> Device:
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return Device(torch.device("cpu"), torch.bfloat16, "CPU") if has_bfloat16 else PLAIN_CPU


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception of its own for it."""
    if isinstance(error, torch.OutOfMemoryError):
        return True
    words = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, RuntimeError) and any(each in str(error) for each in words)
