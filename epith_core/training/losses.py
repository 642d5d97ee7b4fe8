"""What each output should be, and the cost of being wrong. Unlabelled pixels count for nothing."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from epith_core.training.recipes import Recipe
from epith_core.training.regions import EPITHELIUM, SQUAMOUS, UNLABELLED

BORDER_WEIGHT, BORDER_REACH_PX = 10, 5
RESCUE_GRADIENT = 0.2
KIND_WEIGHT = 0.15


class Targets(NamedTuple):
    """Each has two channels: epithelium against other, and squamous against glandular."""

    share: Tensor
    """Of the known pixels in each output's window, the share that is epithelium, or squamous."""
    weight: Tensor
    """The share of the window that is known."""


def targets_of(labels: Tensor, cells: int, recipe: Recipe) -> Targets:
    """For N × H × W labels, and a square of `cells` outputs a side in their middle."""
    planes = torch.stack(
        [labels >= EPITHELIUM, labels == SQUAMOUS, labels != UNLABELLED, labels > EPITHELIUM], 1
    ).float()
    window, stride = recipe.target_window_px, recipe.training_stride
    covered = (cells - 1) * stride + window
    first = (labels.shape[1] - covered) // 2
    middle = planes[:, :, first : first + covered, first : first + covered]
    marked, known = functional.avg_pool2d(middle, window, stride).split(2, 1)
    return Targets(marked / known.clamp(min=1e-6), known)


def loss_of(logits: Tensor, targets: Targets, name: str) -> Tensor:
    loss = _outline_loss(logits[:, :1], Targets(targets.share[:, :1], targets.weight[:, :1]), name)
    if logits.shape[1] == 1:
        return loss
    kinds = functional.binary_cross_entropy_with_logits(logits[:, 1], targets.share[:, 1], targets.weight[:, 1])
    # About a third of all cells have a kind. Dividing by their number would make a batch with few of them noisy.
    return loss + 3 * KIND_WEIGHT * kinds


def _outline_loss(logits: Tensor, targets: Targets, name: str) -> Tensor:
    share, weight = targets
    probability = logits.sigmoid()
    error = (probability - share).abs()
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, share, reduction="none")
    match name:
        case "l1":
            costs = error
        case "l2":
            costs = error**2
        case "log-cosh":
            costs = error + functional.softplus(-2 * error) - math.log(2)
        case _:
            costs = cross_entropy
    if costs is not cross_entropy:
        # A saturated output has no gradient under these losses, and L1 soon sticks at "all" or "none" for good.
        costs = costs + RESCUE_GRADIENT * (cross_entropy - cross_entropy.detach())
    if name == "border-bce":
        weight = weight * (1 + BORDER_WEIGHT * _nearness_to_border(targets))
    loss: Tensor = (costs * weight).sum() / weight.sum().clamp(min=1e-6)
    if name == "bce-dice":
        overlap, total = (2 * probability * share * weight).sum(), ((probability + share) * weight).sum()
        loss = loss + 1 - (overlap + 1) / (total + 1)
    return loss


def _nearness_to_border(targets: Targets) -> Tensor:
    """1 where both classes are equally near, falling to 0 where only one is within reach."""
    planes = torch.cat([targets.share * targets.weight, targets.weight], 1)
    epithelium, known = functional.avg_pool2d(planes, 2 * BORDER_REACH_PX + 1, 1, BORDER_REACH_PX).split(1, 1)
    local = epithelium / known.clamp(min=1e-6)
    return torch.mul(4 * local, 1 - local)
