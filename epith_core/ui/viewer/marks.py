"""Lines and polygons that Python asks the viewer to draw over the image. Coordinates are image pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from epith_core.workspace.review.commands import Command


@dataclass(frozen=True)
class Mark:
    points: Sequence[tuple[float, float]]
    colour: str
    """Any CSS colour."""
    closed: bool = False
    filled: bool = False
    label: str = ""
    selects: tuple[int, int] | None = None
    """The point that a click inside it reports as selected. Without one, it takes no clicks."""
    command: Command | None = None
    """What such a click stores."""
