"""A network made ready for one device."""

import copy

import torch

from epith_core.images.colour import Pixels
from epith_core.inference.device import Device
from epith_core.masks.raster import Bytes2D
from epith_core.networks.colour import network_input
from epith_core.networks.model_file import Model


class Runner:
    def __init__(self, model: Model, device: Device) -> None:
        self.model, self.device, self.label = model, device, device.label
        self.most_pixels = 2_000_000
        self._network = copy.deepcopy(model.network).eval().to(device.torch_device, memory_format=torch.channels_last)

    def probability(self, pixels: Pixels, brightest: float) -> Bytes2D:
        with torch.inference_mode(), self.device.autocast():
            rgb = torch.from_numpy(pixels).to(self.device.torch_device)[None].permute(0, 3, 1, 2)
            logits = self._network(network_input(rgb, self.model.card, brightest))
            return logits[0, 0].float().sigmoid().mul(255).round().byte().cpu().numpy()
