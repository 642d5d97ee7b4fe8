"""The Fabric.js objects that streamlit-drawable-canvas reports, and their corners in the canvas's pixels."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from epith_core.workspace.review.commands import Coordinate

Corners = NDArray[np.float64]

CLICK_PX = 3
_CURVE_STEPS = np.linspace(0, 1, 9)[1:, None]
_FROM_ORIGIN_TO_CENTRE = {"left": 0.5, "top": 0.5, "center": 0.0, "right": -0.5, "bottom": -0.5}
_NUMBERS_IN_A_STEP = {"M": 2, "L": 2, "Q": 4}


class _Vertex(Struct, frozen=True):
    x: Coordinate
    y: Coordinate


class FabricObject(Struct, frozen=True, rename="camel"):
    type: Literal["Rect", "Polygon", "Path"]
    erases: bool
    left: Coordinate
    top: Coordinate
    width: Coordinate
    height: Coordinate
    origin_x: Literal["left", "center", "right"]
    origin_y: Literal["top", "center", "bottom"]
    stroke_width: Coordinate = 0
    stroke_uniform: bool = False
    scale_x: Coordinate = 1
    scale_y: Coordinate = 1
    flip_x: bool = False
    flip_y: bool = False
    skew_x: Coordinate = 0
    skew_y: Coordinate = 0
    angle: Coordinate = 0
    points: tuple[_Vertex, ...] = ()
    path: tuple[tuple[str | Coordinate, ...], ...] = ()

    def __post_init__(self) -> None:
        for number, step in enumerate(self.path):
            letter, numbers = str(step[0]) if step else "", step[1:]
            is_whole = len(numbers) == _NUMBERS_IN_A_STEP.get(letter) and str not in map(type, numbers)
            if not is_whole or (number == 0) != (letter == "M"):
                raise ValueError("A path is a move and then lines or curves")

    def corners(self) -> Corners:
        """There are none to what encloses nothing, such as a stray click."""
        points = self._untransformed()
        if len(points) < 3 or max(self.width, self.height) < CLICK_PX:
            return np.zeros((0, 2))
        # Moving, turning and stretching leave an object's points alone; they act about the middle of its bounds.
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
        scale = np.array([self.scale_x, self.scale_y])
        flips = np.where([self.flip_x, self.flip_y], -1, 1)
        skew_x, skew_y = math.tan(math.radians(self.skew_x)), math.tan(math.radians(self.skew_y))
        stretch = np.diag(scale * flips) @ [[1, skew_x], [0, 1]] @ [[1, 0], [skew_y, 1]]
        cosine, sine = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        turn = np.array([[cosine, -sine], [sine, cosine]])
        stroke = self.stroke_width * (1 if self.stroke_uniform else scale)
        extent = np.abs(stretch) @ [self.width, self.height] + stroke
        to_centre = extent * [_FROM_ORIGIN_TO_CENTRE[self.origin_x], _FROM_ORIGIN_TO_CENTRE[self.origin_y]]
        return np.asarray((points @ stretch.T + to_centre) @ turn.T + [self.left, self.top])

    def _untransformed(self) -> Corners:
        if self.type == "Rect":
            return np.array([[0, 0], [self.width, 0], [self.width, self.height], [0, self.height]], float)
        if self.type == "Polygon":
            return np.array([[point.x, point.y] for point in self.points], float)
        points: list[Corners] = []
        for letter, *numbers in self.path:
            given = np.array(numbers, float).reshape(-1, 2)
            if letter == "Q":
                t = _CURVE_STEPS
                given = (1 - t) ** 2 * points[-1] + 2 * t * (1 - t) * given[0] + t**2 * given[1]
            points.extend(given)
        return np.array(points)
