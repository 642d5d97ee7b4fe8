"""A network in training: its optimiser, its moving average, and one step."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from epith_core.inference.device import Device
from epith_core.networks.colour import network_input
from epith_core.networks.network import Network
from epith_core.training.appearance import vary
from epith_core.training.crops import Batch
from epith_core.training.losses import Targets, loss_of, targets_of
from epith_core.training.optimisers import build_optimiser, set_learning_rate
from epith_core.training.recipes import Augmentation, Recipe

LAYOUT_BOUND = (nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d)


class Learner:
    def __init__(self, network: Network, recipe: Recipe, device: Device) -> None:
        self._recipe, self._card, self._device = recipe, recipe.card(""), device
        self.live = network.to(device.torch_device, memory_format=device.training_layout).train()  # type: ignore[call-overload]
        self.optimiser = build_optimiser(self.live, recipe)
        for layer in self.live.modules():
            if device.training_layout == torch.contiguous_format and isinstance(layer, LAYOUT_BOUND):
                # Slices and tokens inside a network bring other layouts back.
                layer.register_forward_pre_hook(lambda _layer, inputs: inputs[0].contiguous())
            if isinstance(layer, nn.Dropout):
                layer.p = recipe.dropout
            elif isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()
        self.average, self.best = (copy.deepcopy(self.live).eval().requires_grad_(False) for _ in range(2))
        self._live_values, self._average_values = (
            [each for each in one.state_dict().values() if each.is_floating_point()]
            for one in (self.live, self.average)
        )

    @property
    def networks(self) -> nn.Module:
        return nn.ModuleList([self.live, self.average, self.best])

    def step(self, batch: Batch, index: int, share_done: float) -> Tensor:
        """Returns the loss, still on the device: reading it would make a GPU wait."""
        set_learning_rate(self.optimiser, self._recipe, index, share_done)
        self.optimiser.zero_grad()
        loss = loss_of(*self._forward(self.live, batch, self._recipe.augmentation), self._recipe.loss)
        loss.backward()
        if self._recipe.schedule == "warm-decay":
            nn.utils.clip_grad_norm_(self.live.parameters(), 1.0)
        self.optimiser.step()
        torch._foreach_lerp_(self._average_values, self._live_values, 1 / (1 + self._recipe.averaged_share * index / 2))
        return loss.detach()

    @torch.no_grad()
    def validate(self, batches: Sequence[Batch]) -> tuple[float, float | None]:
        """The averaged weights' loss and Jaccard."""
        results = [self._forward(self.average, batch, Augmentation()) for batch in batches]
        logits = torch.cat([logits for logits, _ in results])
        targets = Targets(*map(torch.cat, zip(*(targets for _, targets in results), strict=True)))
        marked, true = logits[:, 0] > 0, targets.share[:, 0] > 0.5
        both, either = (float((cells * targets.weight[:, 0]).sum()) for cells in (marked & true, marked | true))
        return float(loss_of(logits, targets, self._recipe.loss)), both / either if either else None

    def _forward(self, network: Network, batch: Batch, changes: Augmentation) -> tuple[Tensor, Targets]:
        pixels, labels, brightest = (self._device.sent(each) for each in (batch.pixels, batch.labels, batch.brightest))
        pixels, labels = vary(pixels, labels, changes)
        inputs = network_input(pixels.permute(0, 3, 1, 2), self._card, brightest.view(-1, 1, 1, 1))
        with self._device.autocast():
            logits = network.training_logits(inputs.contiguous(memory_format=self._device.training_layout))
        return logits.float(), targets_of(labels, logits.shape[2], self._recipe)
