"""Runs work in a process of its own, so that the peak memory is its own."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil


def measure(name: str, work: Callable[[Path], float], file: Path) -> float:
    """`work` returns the seconds that it took."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        seconds, peak_bytes = process.submit(_with_peak_bytes, work, file).result()
    print(f"{name}: {seconds:.2f} s, {peak_bytes / 1e6:.0f} MB", flush=True)
    return seconds


def _with_peak_bytes(work: Callable[[Path], float], file: Path) -> tuple[float, int]:
    """Sampled, as the system's own figure starts from the parent process's peak."""
    process, samples = psutil.Process(), [0]

    def watch() -> None:
        while True:
            samples.append(process.memory_info().rss)
            time.sleep(0.01)

    threading.Thread(target=watch, daemon=True).start()
    return work(file), max(samples)
