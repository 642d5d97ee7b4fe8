"""The corners of the Fabric.js objects that streamlit-drawable-canvas reports, in the canvas's pixels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Corners = NDArray[np.float64]

CLICK_PX = 3
_CURVE_STEPS = np.linspace(0, 1, 9)[1:, None]
_FROM_ORIGIN_TO_CENTRE = {"left": 0.5, "top": 0.5, "center": 0.0, "right": -0.5, "bottom": -0.5}


def corners_of(shape: dict[str, Any]) -> Corners | None:
    """None for what encloses nothing, such as a stray click or a polygon that is still being drawn."""
    points = _untransformed(shape)
    if len(points) < 3 or max(shape["width"], shape["height"]) < CLICK_PX:
        return None
    # Moving, turning and stretching leave an object's points alone; they act about the middle of its bounds.
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    scale = np.array([shape["scaleX"], shape["scaleY"]])
    flips = np.where([shape["flipX"], shape["flipY"]], -1, 1)
    skew_x, skew_y = (math.tan(math.radians(shape[name])) for name in ("skewX", "skewY"))
    stretch = np.diag(scale * flips) @ [[1, skew_x], [0, 1]] @ [[1, 0], [skew_y, 1]]
    cosine, sine = math.cos(math.radians(shape["angle"])), math.sin(math.radians(shape["angle"]))
    turn = np.array([[cosine, -sine], [sine, cosine]])
    stroke = shape["strokeWidth"] * (1 if shape["strokeUniform"] else scale)
    extent = np.abs(stretch) @ [shape["width"], shape["height"]] + stroke
    to_centre = extent * [_FROM_ORIGIN_TO_CENTRE[shape["originX"]], _FROM_ORIGIN_TO_CENTRE[shape["originY"]]]
    return np.asarray((points @ stretch.T + to_centre) @ turn.T + [shape["left"], shape["top"]])


def _untransformed(shape: dict[str, Any]) -> Corners:
    match shape["type"]:
        case "Rect":
            return np.array(
                [[0, 0], [shape["width"], 0], [shape["width"], shape["height"]], [0, shape["height"]]], float
            )
        case "Polygon":
            return np.array([[point["x"], point["y"]] for point in shape["points"]], float)
        case "Path" if not shape["fill"]:
            return _flattened(shape["path"])
    return np.zeros((0, 2))


def _flattened(commands: list[list[Any]]) -> Corners:
    points: list[Corners] = []
    for letter, *numbers in commands:
        given = np.array(numbers, float).reshape(-1, 2)
        if letter == "Q":
            t = _CURVE_STEPS
            given = (1 - t) ** 2 * points[-1] + 2 * t * (1 - t) * given[0] + t**2 * given[1]
        points.extend(given)
    return np.array(points)
