"""What strokes teach: a correction to the network's logits, by kernel regression and one round of self-training.

Cells are alike if their descriptions are, and the more so the closer they lie. Three kernels weigh the two differently:
one fills in around a stroke, one follows the structure that it lies in, and one finds that tissue anywhere.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor

from epith_core.inference.teaching.features import GROUP_WIDTHS, blurred
from epith_core.inference.teaching.marks import BOLD_UM

CELLS_AT_ONCE = 1024
"""Their kernels stay in the processor's cache."""
MOST_THREADS = 4
SELF_TRAINING_RIDGE = 1e-4
THINNEST_UM = 1.0


@dataclass(frozen=True)
class Tuning:
    """Fitted by `python -m benchmarks.teach_tuning`, on training splits. All but `widening` are positive."""

    likeness: Tensor
    """For each kernel, how fast it falls with the squared distance in each group of the description."""
    range_um: Tensor
    """Of the two local kernels, from a bold stroke."""
    strength: Tensor
    widening: Tensor
    """How the logarithms of the ranges, the strengths and the margin grow with a stroke's boldness, and with how sure
    the network was of the opposite. A fine stroke on a doubtful edge is a touch-up; a bold one elsewhere is not."""
    margin: Tensor
    """The logit that a bold stroke asks for."""
    noise: Tensor
    self_training: Tensor
    smoothing: Tensor
    """Its weight, and its sigma in cells."""


TUNING = Tuning(
    likeness=torch.tensor([[0.031, 0.045, 0.011, 0.066], [0.164, 0.29, 0.33, 0.543], [0.118, 0.184, 0.382, 2.344]]),
    range_um=torch.tensor([18.651, 142.036]),
    strength=torch.tensor([0.57, 0.454, 0.331]),
    widening=torch.tensor(
        [[1.223, 0.659], [0.396, -0.665], [-0.081, 0.475], [-0.595, -0.661], [0.631, 0.037], [0.475, 0.672]]
    ),
    margin=torch.tensor(3.827),
    noise=torch.tensor(0.034),
    self_training=torch.tensor(4.852),
    smoothing=torch.tensor([1.798, 30.514]),
)


@dataclass(frozen=True)
class Cells:
    """Each field has a row a cell."""

    descriptions: Tensor
    places_um: Tensor
    logits: Tensor

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, rows: slice | Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Examples(Cells):
    signs: Tensor
    half_widths_um: Tensor


class Lesson:
    def __init__(self, examples: Examples, surroundings: Cells, tuning: Tuning = TUNING) -> None:
        """`surroundings` is a sample of unmarked cells."""
        self._places_um, self._tuning = examples.places_um, tuning
        boldness = (examples.half_widths_um.clamp(THINNEST_UM, BOLD_UM) / BOLD_UM).log()
        surprise = torch.tanh(-examples.signs * examples.logits / 4)
        ranges, strengths, margins = (tuning.widening @ torch.stack([boldness, surprise])).split([2, 3, 1])
        self._decay_per_um = 1 / (tuning.range_um[:, None] * ranges.exp())
        # The squared distances, expanded, so that one product of matrices gives every kernel's exponent.
        scaled = tuning.likeness.repeat_interleave(torch.tensor(GROUP_WIDTHS), 1)[:, None] * examples.descriptions
        self._across = torch.cat([2 * scaled, -tuning.likeness[:, None].expand(-1, len(boldness), -1)], 2).flatten(0, 1)
        self._offsets = (tuning.strength.log()[:, None] + strengths - (scaled * examples.descriptions).sum(2)).flatten()

        gram = self._kernels(examples).sum(1) + tuning.noise * torch.eye(len(boldness))
        wanted = examples.signs * tuning.margin * margins[0].exp()
        self._weights = torch.linalg.solve(gram, wanted - examples.logits).repeat(3)

        # A linear fit to the corrected verdicts evens them out over cells that look alike.
        design = _with_constant(surroundings.descriptions)
        normal = design.T @ design + SELF_TRAINING_RIDGE * len(design) * torch.eye(design.shape[1])
        verdicts = torch.tanh(self._regressed(surroundings) / 2)
        self._slopes = tuning.self_training * torch.linalg.solve(normal, design.T @ verdicts)

    def logits(self, cells: Cells, shape: tuple[int, int]) -> Tensor:
        """Of the cells of a box, which come row by row."""
        logits = (self._regressed(cells) + cells.descriptions @ self._slopes[:-1] + self._slopes[-1]).view(1, *shape)
        weight, sigma = self._tuning.smoothing.unbind()
        # Only what changed is smoothed, or thin gaps that the network had right would close.
        change = torch.tanh(logits / 2) - torch.tanh(cells.logits.view_as(logits) / 2)
        return torch.addcmul(logits, weight, blurred(change, sigma))[0]

    def _regressed(self, cells: Cells) -> Tensor:
        parts = (cells[start : start + CELLS_AT_ONCE] for start in range(0, len(cells.logits), CELLS_AT_ONCE))
        with ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1), initializer=torch.init_num_threads) as pool:
            corrections = list(pool.map(lambda part: self._kernels(part).flatten(1) @ self._weights, parts))
        return cells.logits + torch.cat(corrections)

    def _kernels(self, cells: Cells) -> Tensor:
        """Cells × kernels × examples."""
        squares = [group.square().sum(1, keepdim=True) for group in cells.descriptions.split(GROUP_WIDTHS, 1)]
        exponents = torch.addmm(self._offsets, torch.cat([cells.descriptions, *squares], 1), self._across.T)
        exponents = exponents.view(len(exponents), 3, -1)
        across, down = (cells.places_um[:, axis, None] - self._places_um[:, axis] for axis in (0, 1))
        distances = across.square_().addcmul_(down, down).sqrt_()
        exponents[:, :2].addcmul_(distances[:, None], self._decay_per_um, value=-1)
        # Numbers too small for the normal format are many times slower to compute with.
        return exponents.clamp_(min=math.log(1e-12)).exp_()


def _with_constant(rows: Tensor) -> Tensor:
    return torch.cat([rows, torch.ones(len(rows), 1)], 1)
