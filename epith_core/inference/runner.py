"""A model made ready to run, and the choice of where it runs."""

import ctypes
import os
import platform
import sys
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from epith_core.images.rgb import Pixels
from epith_core.inference.device_choice import chosen_device
from epith_core.networks.model import Model
from epith_core.networks.tile_rules import TileRules

PROCESSOR_BYTES = 512 * 1024**2
GPU_BYTES = 1024**3


class Runner(Protocol):
    model: Model
    rules: TileRules
    label: str
    """For the screen, such as "CPU (int8)"."""
    on_processor: bool
    most_pixels: int
    """The largest window to start with."""

    def probabilities(self, pixels: Pixels, brightest: float) -> NDArray[np.uint8]:
        """Outputs × rows × columns, from 0 to 255. Raises `MemoryError` if the window is too large."""


@lru_cache(6)
def fastest_runner(model: Model) -> Runner:
    chosen = chosen_device()
    if chosen != "cpu" and (chosen or _may_have_gpu()):
        from epith_core.inference.device import best_device
        from epith_core.inference.float_runner import FloatRunner

        if best_device().torch_device.type != "cpu":
            return FloatRunner(model, best_device())
    return processor_runner(model)


def processor_runner(model: Model) -> Runner:
    """In 8-bit integers, unless they cannot serve this model."""
    from epith_core.inference.runtime.integer_runner import integer_runner

    if runner := integer_runner(model):
        return runner
    from epith_core.inference.device import best_cpu
    from epith_core.inference.float_runner import FloatRunner

    return FloatRunner(model, best_cpu())


@cache
def _may_have_gpu() -> bool:
    """Only torch knows for sure, but loading it takes longer than outlining a picture does."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    torch = find_spec("torch")
    libraries = Path(torch.origin).with_name("lib") if torch and torch.origin else Path()
    if any(libraries.glob("*torch_hip*")):
        return True
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not any(libraries.glob("*torch_cuda*")):
        return False
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
