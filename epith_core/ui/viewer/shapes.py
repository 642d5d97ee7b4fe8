"""Lines and polygons that Python asks the viewer to draw over the image. Coordinates are image pixels."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    id: str
    points: Sequence[tuple[float, float]]
    colour: str
    """Any CSS colour."""
    closed: bool = False
    filled: bool = False
    label: str = ""
    clickable: bool = True


@dataclass(frozen=True)
class ShapeClick:
    id: str
    x: float
    y: float
