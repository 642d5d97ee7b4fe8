"""Random changes to how a batch looks, made on the device that trains."""

import torch
from torch import Tensor

from epith_core.training.artefacts import DYES
from epith_core.training.recipes import Augmentation
from epith_core.training.regions import OTHER

STAINS = torch.from_numpy(DYES)


def vary(pixels: Tensor, labels: Tensor, changes: Augmentation) -> tuple[Tensor, Tensor]:
    """From N × H × W × RGB bytes and their labels, to floats of 0 to 255 and theirs."""
    values = pixels.float()
    if changes.colour:
        values = _restain(values, changes.colour)
    if changes.glass_share:
        chosen = _beside(values, torch.rand(len(values), 1, 1) < changes.glass_share)
        values, labels = torch.where(chosen[..., None], _glass(values), values), labels.masked_fill(chosen, OTHER)
    if changes.pasted_share:
        piece = _pieces(labels, changes.pasted_share)
        values = torch.where(piece[..., None], values.roll(1, 0), values)
        labels = torch.where(piece, labels.roll(1, 0), labels)
    if changes.colour:
        noise = 6 * changes.colour * torch.rand(len(values), 1, 1, 1, device=values.device) ** 3
        values = torch.addcmul(values, noise, torch.randn_like(values[..., :1])).clamp_(0, 255)
    return values, labels


def _beside(values: Tensor, temporary: Tensor) -> Tensor:
    """Only CUDA has read a temporary by the time that a copy which does not block returns."""
    return temporary.to(values.device, non_blocking=values.is_cuda)


def _restain(values: Tensor, strength: float) -> Tensor:
    """Mix the stains anew in optical density, then change the light and the camera's response."""
    count = len(values)
    # Some crops stay near their own colours, which are informative too.
    spread = strength * (0.3 + torch.rand(count, 1, 1))

    def jitter(deviation: float, *shape: int) -> Tensor:
        return spread * deviation * torch.randn(count, *shape).clamp(-2.5, 2.5)

    amounts = (jitter(0.3, 1, 1) + jitter(0.3, 3, 1) * torch.tensor([[1.0], [1.0], [0.5]])).exp()
    restained = STAINS.inverse() @ (amounts * (STAINS * jitter(0.2, 3, 3).exp() + jitter(0.05, 3, 3)))
    saturation = jitter(0.35, 1, 1).exp() * (torch.rand(count, 1, 1) > 0.04 * strength)
    mixing = restained @ (saturation * torch.eye(3) + (1 - saturation) / 3)
    light = 255 * (jitter(0.1, 1, 1) + jitter(0.05, 1, 3) - 0.03 * spread).exp()
    settings = torch.cat([mixing, light, jitter(0.2, 1, 1).exp().expand(-1, -1, 3)], 1)
    mixing, light, contrast = _beside(values, settings).split([3, 1, 1], 1)
    density = values.flatten(1, 2).add(4).div_(259).log_().neg_().clamp_(min=1e-4).pow_(contrast[..., :1])
    # Three multiply-adds, as a matrix product this thin is slow on a GPU.
    mixed: Tensor = density[..., :1] * mixing[:, :1]
    mixed.addcmul_(density[..., 1:2], mixing[:, 1:2]).addcmul_(density[..., 2:], mixing[:, 2:])
    return mixed.neg_().exp_().mul_(light).clamp_(max=255).view_as(values)


def _glass(values: Tensor) -> Tensor:
    """Even fields with a camera's noise. Most take the crop's mean colour, so that colour alone cannot decide."""
    darkness, chance, grain = torch.rand(3, len(values), 1, 1, 1, device=values.device)
    tint = 270 - 500 * darkness**2 * (0.25 + 0.75 * torch.rand(len(values), 1, 1, 3, device=values.device))
    colour = torch.where(chance < 0.7, values.mean((1, 2), keepdim=True), tint)
    return torch.addcmul(colour, 3 * grain, torch.randn_like(values)).clamp_(0, 255)


def _pieces(labels: Tensor, share: float) -> Tensor:
    """For some crops, one side of a random straight line."""
    count, side = labels.shape[:2]
    angle, offset, chance = torch.rand(3, count, 1, 1, device=labels.device)
    along = torch.linspace(-1, 1, side, device=labels.device)
    distance: Tensor = along * (angle * 2 * torch.pi).cos() + along[:, None] * (angle * 2 * torch.pi).sin()
    return torch.logical_and(distance > 0.8 * offset, chance < share)
