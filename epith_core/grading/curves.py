"""Open curves in the plane, as rows of x and y."""

import numpy as np
from numpy.typing import NDArray

PointArray = NDArray[np.float64]
Values = NDArray[np.float64]
Flags = NDArray[np.bool_]


def distances_along(points: PointArray) -> Values:
    return np.append(0.0, np.hypot(*np.diff(points, axis=0).T).cumsum())


def interpolated(rows: NDArray[np.float64], known_at: Values, wanted_at: Values) -> NDArray[np.float64]:
    return np.column_stack([np.interp(wanted_at, known_at, column) for column in rows.T])


def tangents(points: PointArray) -> PointArray:
    steps = np.gradient(points, axis=0)
    return np.asarray(steps / np.maximum(np.hypot(*steps.T), 1e-9)[:, None])


def smoothed(points: PointArray, sigma_points: float, stiffness: float) -> PointArray:
    """Smooth a curve by fitting a parabola around each point, so that bends and ends keep their shape.

    `stiffness` holds back the parabola's bend, which matters most at the ends.
    """
    radius = int(3 * sigma_points)
    offsets = np.arange(-radius, radius + 1) / sigma_points
    kernels = [np.exp(-(offsets**2) / 2) * offsets**power for power in range(5)]

    def moments(values: Values, count: int) -> NDArray[np.float64]:
        return np.column_stack([np.correlate(np.pad(values, radius), kernel) for kernel in kernels[:count]])

    normal = moments(np.ones(len(points)), 5)[:, np.add.outer(range(3), range(3))]
    normal[:, 2, 2] += stiffness * normal[:, 0, 0]
    fitted = np.linalg.solve(normal, np.stack([moments(column, 3) for column in points.T], axis=2))
    return np.asarray(fitted[:, 0], np.float64)


def running_median(values: Values, radius: int) -> Values:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, radius, "reflect"), 2 * radius + 1)
    return np.asarray(np.median(windows, axis=1))
