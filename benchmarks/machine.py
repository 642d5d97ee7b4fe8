"""What the network benchmarks share: the machine's description and peak, and fair timing."""

import platform
import time
from collections.abc import Callable, Mapping

import torch
from torch.utils.flop_counter import FlopCounterMode

from epith_core.inference.device import best_cpu
from epith_core.networks.network import Network


def describe() -> str:
    found = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    features = [torch.backends.cpu.get_cpu_capability()]
    features += ["VNNI"] * torch.cpu._is_vnni_supported() + ["bf16"] * has_bfloat16()
    features += ["AMX"] * torch.cpu._is_amx_tile_supported()
    name = found.get("cpu_name", platform.processor())
    return f"{torch.get_num_threads()} threads of {name} ({', '.join(features)}), torch {torch.__version__}"


def has_bfloat16() -> bool:
    return best_cpu().dtype == torch.bfloat16


def best_seconds(work: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's quickest time. They take turns, so that a busy moment does not favour one."""
    times = dict.fromkeys(work, float("inf"))
    for _ in range(rounds):
        for name, each in work.items():
            started = time.perf_counter()
            each()
            times[name] = min(times[name], time.perf_counter() - started)
    return times


@torch.inference_mode()
def peak_operations_a_second() -> dict[str, float]:
    """For each precision, the quicker of a large matrix product and a large convolution."""
    side, channels = 96, 256
    features = torch.randn(1, side, side, channels).permute(0, 3, 1, 2)
    weights, square = torch.randn(channels, channels, 3, 3), torch.randn(1536, 1536)
    conv_operations, peaks = 2 * (side - 2) ** 2 * weights.numel(), {}
    for dtype in [torch.float32] + [torch.bfloat16] * has_bfloat16():
        x, w, m = (each.to(dtype) for each in (features, weights, square))
        times = best_seconds({"conv": lambda x=x, w=w: torch.conv2d(x, w), "matrix": lambda m=m: m @ m}, 4)
        peak = max(conv_operations / times["conv"], 2 * len(square) ** 3 / times["matrix"])
        peaks[str(dtype).removeprefix("torch.")] = peak
    if platform.machine().lower() in ("x86_64", "amd64"):
        ones, geometry, x = torch.ones(channels), ([1, 1], [0, 0], [1, 1], 1), features.abs().byte()
        packed = torch.ops.onednn.qconv_prepack(weights.char(), ones, 1.0, 0, *geometry, list(x.shape))
        arguments = x, 1.0, 0, packed, ones, ones.long() * 0, None, *geometry, 1.0, 0, None, "none", [], ""
        seconds = best_seconds({"conv": lambda: torch.ops.onednn.qconv2d_pointwise(*arguments)}, 6)["conv"]
        peaks["int8"] = conv_operations / seconds
    return peaks


def operations_a_pixel(network: Network) -> float:
    """Multiplications and additions of the plain network, for each pixel well inside a large window."""
    side = 8192
    with FlopCounterMode(display=False) as counter:
        weights = {name: each.to("meta") for name, each in network.state_dict().items()}
        torch.func.functional_call(network, weights, torch.empty(1, 3, side, side, device="meta"))
    return counter.get_total_flops() / (side - 2 * network.rules.blind_cells * network.rules.output_stride) ** 2
