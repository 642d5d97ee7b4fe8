"""The only place that starts ONNX Runtime."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException

# The package's root has set the variable that turns telemetry off. Windows' own tracing needs this call as well.
onnxruntime.disable_telemetry_events()
ERRORS_ONLY = 3
RuntimeFailure = Fail, RuntimeException
OUT_OF_MEMORY = ("Failed to allocate", "bad_alloc", "bad allocation")


def thread_count() -> int:
    """`OMP_NUM_THREADS`, which also limits torch, or else the cores that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() and int(wanted) else allowed


@cache
def _share_memory() -> None:
    """A session never gives back the memory of its largest tile, so all sessions draw on one pool."""
    processor = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(processor, onnxruntime.OrtArenaCfg({}))


def open_session(graph: bytes, weights: Mapping[str, np.ndarray], threads: int) -> Any:
    """`weights` fill in the graph's external tensors."""
    _share_memory()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = ERRORS_ONLY
    options.intra_op_num_threads = threads
    # Tiles differ in size, and a plan of memory would be kept for each.
    options.enable_mem_pattern = False
    # Idle threads would otherwise keep their cores busy, while other threads want them for decoding.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in weights.values()]
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
