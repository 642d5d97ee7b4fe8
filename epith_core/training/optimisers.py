"""How the weights move."""

import torch
from torch import Tensor, nn

from epith_core.training.recipes import Recipe

WARM_UP_SHARE = 0.04
HALVING_STEPS = 400
MUON_MOMENTUM = 0.9
MUON_WIDEST = 256
"""Orthogonalising a wider layer would take a processor as long as the rest of the step."""
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Orthogonalises each layer's update. Biases, norms, heads and wide layers follow AdamW.

    PyTorch's own takes no convolutions and always computes in bfloat16, which is slow on most processors.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.dim() > 1 and 2 < len(weights) <= MUON_WIDEST and weights.grad is not None:
                    state = self.state[weights]
                    if not state:
                        state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(weights)}
                    ahead = weights.grad.lerp_(state["momentum"].lerp_(weights.grad, 1 - MUON_MOMENTUM), MUON_MOMENTUM)
                    rows = ahead.movedim(1, -1)
                    update = _orthogonalised(rows.flatten(1))
                    # Scaled to the size of AdamW's updates, so that one learning rate serves both.
                    rate = 0.2 * max(update.shape) ** 0.5 * group["lr"]
                    weights.mul_(1 - group["lr"] * group["weight_decay"])
                    weights.movedim(1, -1).sub_(update.reshape(rows.shape), alpha=rate)
                    weights.grad = None
        super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    # Newton-Schulz on the small square matrix alone, so that the wide one is multiplied just twice.
    gram, identity = matrix @ matrix.T, torch.eye(len(matrix), device=matrix.device)
    product = identity
    for _ in range(5):
        polynomial = torch.addmm(
            NEWTON_SCHULZ[0] * identity + NEWTON_SCHULZ[1] * gram, gram, gram, alpha=NEWTON_SCHULZ[2]
        )
        product, gram = polynomial @ product, polynomial @ gram @ polynomial
    return product @ matrix


def build_optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Also freezes the weights that the recipe leaves alone."""
    grouped: dict[tuple[float, bool], list[Tensor]] = {}
    for name, weights in network.named_parameters():
        factor = next((factor for start, factor in recipe.rate_factors if name.startswith(start)), 1.0)
        if weights.requires_grad_(factor > 0).requires_grad:
            grouped.setdefault((factor, weights.dim() > 1), []).append(weights)
    groups = [
        {"params": weights, "factor": factor, "weight_decay": recipe.weight_decay * is_matrix}
        for (factor, is_matrix), weights in grouped.items()
    ]
    if recipe.optimiser == "adadelta":
        return torch.optim.Adadelta(groups, rho=0.95, eps=1e-7)
    return (Muon if recipe.optimiser == "muon" else torch.optim.AdamW)(groups, fused=True)


def set_learning_rate(optimiser: torch.optim.Optimizer, recipe: Recipe, step: int, share_done: float) -> None:
    match recipe.schedule:
        case "warm-decay":
            scale = min(max(share_done / WARM_UP_SHARE, 0.02), 1 - share_done)
        case "halving":
            scale = 0.5 ** (step // HALVING_STEPS)
        case _:
            scale = 1.0
    for group in optimiser.param_groups:
        group["lr"] = recipe.learning_rate * scale * group["factor"]
