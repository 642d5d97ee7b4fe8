"""A network run by torch, in floating point: on a GPU, and on a processor where integers cannot serve."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from epith_core.images.rgb import Pixels
from epith_core.inference.device import Device, is_out_of_memory
from epith_core.inference.folding import folded
from epith_core.inference.runner import GPU_BYTES, PROCESSOR_BYTES
from epith_core.networks.colour import network_input
from epith_core.networks.model import Model


class FloatRunner:
    def __init__(self, model: Model, device: Device) -> None:
        self.model, self.rules, self.device, self.label = model, model.network.rules, device, device.label
        self.on_processor = device.torch_device.type == "cpu"
        values = (PROCESSOR_BYTES if self.on_processor else GPU_BYTES) // device.dtype.itemsize
        self.most_pixels = values // self.rules.values_a_pixel
        self.network = copy.deepcopy(folded(model.network))
        self.network.to(device.torch_device, device.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def network_input(self, pixels: Pixels, brightest: float) -> Tensor:
        rgb = torch.from_numpy(pixels).to(self.device.torch_device)[None].permute(0, 3, 1, 2)
        return network_input(rgb, self.model.card, brightest).to(self.device.dtype)

    @torch.inference_mode()
    def probabilities(self, pixels: Pixels, brightest: float) -> NDArray[np.uint8]:
        try:
            logits: Tensor = self.network(self.network_input(pixels, brightest))[0]
            return logits.float().sigmoid().mul_(255).round_().byte().cpu().numpy()
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise MemoryError from error
            raise
