"""The same weights under MONAI's sliding window, as its documentation uses it and as tuned as we can make it."""

import copy
import math
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import torch
from numpy.typing import NDArray

from epith_core.images.rgb import Pixels
from epith_core.inference.device import PLAIN_CPU, Device
from epith_core.inference.folding import folded
from epith_core.networks.colour import network_input
from epith_core.networks.model import Model

# PyTorch has dropped these decorators, which MONAI still puts on networks that are not used here.
with patch.multiple(torch.jit, create=True, interface=lambda plain: plain, script=lambda plain: plain):
    from monai.inferers import sliding_window_inference

TUNED_OVERLAP_PX = 32


@dataclass(frozen=True)
class Monai:
    model: Model
    network: torch.nn.Module
    device: Device
    largest_window_px: int | None
    """None for the documented 256 px windows, four at a time, that overlap by a quarter."""

    @classmethod
    def as_documented(cls, model: Model) -> Monai:
        return cls(model, model.network, PLAIN_CPU, None)

    @classmethod
    def tuned(cls, model: Model, device: Device, largest_window_px: int) -> Monai:
        """Folded batch norm, channels-last, autocast where it pays, and windows that divide the picture evenly."""
        network = copy.deepcopy(folded(model.network)).to(memory_format=torch.channels_last)
        return cls(model, network, device, largest_window_px)

    @torch.inference_mode()
    def probability(self, pixels: Pixels) -> NDArray[np.float32]:
        inputs = network_input(torch.from_numpy(pixels)[None].permute(0, 3, 1, 2), self.model.card)
        if self.largest_window_px is None:
            logits = sliding_window_inference(inputs.contiguous(), (256, 256), 4, self.network, overlap=0.25)
        else:
            window = [self._window_px(side, self.largest_window_px) for side in pixels.shape[:2]]
            with self.device.autocast():
                overlap = [TUNED_OVERLAP_PX / side for side in window]
                logits = sliding_window_inference(inputs, window, 1, self._channels_last, overlap=overlap)
        return logits[0, 0].float().sigmoid().numpy()

    def _channels_last(self, window: torch.Tensor) -> torch.Tensor:
        return self.network(window.contiguous(memory_format=torch.channels_last))

    def _window_px(self, side: int, largest: int) -> int:
        count, alignment = math.ceil(side / largest), self.model.network.rules.alignment
        return math.ceil((side + (count - 1) * (TUNED_OVERLAP_PX + 1)) / count / alignment) * alignment
