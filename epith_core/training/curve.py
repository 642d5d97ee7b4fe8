"""How long training runs, and what it reports. Reading these needs no torch."""

import math
from dataclasses import dataclass

from epith_core.errors import InputError


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever limit comes first. The seconds are wall clock, reading the images included."""

    seconds: float = math.inf
    steps: float = math.inf

    def __post_init__(self) -> None:
        if not (self.seconds > 0 and self.steps > 0 and min(self.seconds, self.steps) < math.inf):
            raise InputError("Training needs a time or a number of steps, above zero.")

    def share_used(self, seconds: float, steps: int) -> float:
        return min(1.0, max(seconds / self.seconds, steps / self.steps))


@dataclass(frozen=True)
class CurvePoint:
    step: int
    seconds: float
    training_loss: float
    """The mean since the last point."""
    validation_loss: float | None = None
    validation_jaccard: float | None = None
    """On a fixed set of crops from the validation images, with no clean-up: a guide, not a score."""
