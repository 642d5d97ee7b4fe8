"""A model made ready to run: in floating point on any device, or in 8-bit integers on an x86 processor."""

import copy
from functools import lru_cache

import torch
from torch import Tensor

from epith_core.geometry import Box
from epith_core.images.rgb import Pixels
from epith_core.inference.device import Device, best_device
from epith_core.inference.folding import folded
from epith_core.inference.integer_layers import Features, IntegerLayers, Layers, RangeFinder
from epith_core.inference.integer_networks import compact_logits, epithnet_logits
from epith_core.inference.probe import probe_picture
from epith_core.masks.raster import Bytes2D
from epith_core.networks.card import EPITHNETS, ModelCard
from epith_core.networks.colour import CENTRE, SPREAD, network_input
from epith_core.networks.model_file import Model

PROCESSOR_BYTES = 512 * 1024**2
GPU_BYTES = 1024**3
SLIDING_WINDOW_PIXELS = 200**2
"""On a processor a sliding window takes a minute a megapixel, so small tiles keep progress and cancelling prompt."""
LARGEST_MEAN_ERROR = 0.01
"""Of the probability, on the probe picture. A model that integers move by more runs in floating point."""


class Runner:
    model: Model
    device: Device
    label: str
    most_pixels: int
    """The largest window to start with."""

    def logits(self, pixels: Pixels, cells: Box, brightest: float) -> Tensor:
        """Of `cells`, a box in the output grid of the window that `pixels` fills."""
        raise NotImplementedError

    @torch.inference_mode()
    def probability(self, pixels: Pixels, cells: Box, brightest: float = 255.0) -> Bytes2D:
        return self.logits(pixels, cells, brightest).float().sigmoid().mul_(255).round_().byte().cpu().numpy()


class FloatRunner(Runner):
    def __init__(self, model: Model, device: Device) -> None:
        self.model, self.device, self.label = model, device, device.label
        on_processor = device.torch_device.type == "cpu"
        values = (PROCESSOR_BYTES if on_processor else GPU_BYTES) // device.dtype.itemsize
        self.most_pixels = values // _values_a_pixel(model.card)
        if on_processor and model.card.evaluation == "patches" and model.card.architecture in EPITHNETS:
            self.most_pixels = SLIDING_WINDOW_PIXELS
        self.network = copy.deepcopy(folded(model.network))
        self.network.to(device.torch_device, device.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def network_input(self, pixels: Pixels, brightest: float) -> Tensor:
        rgb = torch.from_numpy(pixels).to(self.device.torch_device)[None].permute(0, 3, 1, 2)
        return network_input(rgb, self.model.card, brightest).to(self.device.dtype)

    def logits(self, pixels: Pixels, cells: Box, brightest: float) -> Tensor:
        logits: Tensor = self.network(self.network_input(pixels, brightest))
        return logits[0, 0, cells.top : cells.bottom, cells.left : cells.right]


class IntegerRunner(Runner):
    @torch.inference_mode()
    def __init__(self, model: Model, device: Device) -> None:
        self.model, self.device, self.label = model, device, f"{device.name} (int8)"
        self.most_pixels = PROCESSOR_BYTES // _values_a_pixel(model.card)
        probe, finder = probe_picture(), RangeFinder()
        side = len(probe) // model.network.output_stride
        cells = Box(0, 0, side, side).grow(-model.network.blind_cells)
        exact = self._logits(finder, probe, cells)
        self._layers = IntegerLayers(finder.ranges)
        self.mean_error = float((self._logits(self._layers, probe, cells).sigmoid() - exact.sigmoid()).abs().mean())

    @staticmethod
    def suits(card: ModelCard, device: Device) -> bool:
        is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512") and torch.backends.mkldnn.is_available()
        is_plain = (card.evaluation, card.colour_spaces, card.normalisation) == ("dense", ("rgb",), "centred")
        return (
            device.torch_device.type == "cpu" and is_x86 and is_plain and card.architecture in ("compact", *EPITHNETS)
        )

    def logits(self, pixels: Pixels, cells: Box, brightest: float) -> Tensor:
        return self._logits(self._layers, pixels, cells)

    def _logits(self, layers: Layers, pixels: Pixels, cells: Box) -> Tensor:
        rgb = Features(torch.from_numpy(pixels), torch.full((3,), 1 / SPREAD), torch.full((3,), CENTRE))
        forward = compact_logits if self.model.card.architecture == "compact" else epithnet_logits
        return forward(layers, self.model.network, rgb, cells)


@lru_cache(4)
def fastest_runner(model: Model) -> Runner:
    return runner_on(model, best_device())


def runner_on(model: Model, device: Device) -> Runner:
    if IntegerRunner.suits(model.card, device):
        runner = IntegerRunner(model, device)
        if runner.mean_error <= LARGEST_MEAN_ERROR:
            return runner
    return FloatRunner(model, device)


def _values_a_pixel(card: ModelCard) -> int:
    """Roughly how many features are alive at once, for each pixel of a window."""
    if card.architecture in EPITHNETS:
        branches = 3 if card.architecture == "epithnet-mc" else 1
        return branches * (100 + 4000 // card.output_stride**2)
    return {"compact": 50, "breast-unet": 200, "unet-64": 400}[card.architecture]
