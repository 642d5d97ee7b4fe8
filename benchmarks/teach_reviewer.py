"""A simulated reviewer, who draws each stroke inside the largest error that is left."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from epith_core.inference.teaching.marks import IS_EPITHELIUM, IS_OTHER

LONGEST_UM, WIDEST_UM = 100.0, 20.0
"""A stroke's length includes its round ends."""
STEP_UM = 4.0
HEADINGS = np.array([(math.cos(turn * math.pi / 8), math.sin(turn * math.pi / 8)) for turn in range(16)])

Area = NDArray[np.bool_]


def add_stroke(
    marks: NDArray[np.uint8],
    shown: Area,
    truth: Area,
    known: Area,
    microns_per_pixel: float,
    longest_um: float = LONGEST_UM,
) -> None:
    """The stroke has one width, follows the middle of the error, and covers as much of it as it can that way."""
    candidates = []
    for value, wrong in ((IS_EPITHELIUM, truth & ~shown), (IS_OTHER, shown & ~truth)):
        count, labels, statistics, _ = cv2.connectedComponentsWithStats((wrong & known).view(np.uint8), connectivity=4)
        if count > 1:
            label = statistics[1:, cv2.CC_STAT_AREA].argmax() + 1
            left, top, width, height, area = statistics[label]
            around = np.s_[top : top + height, left : left + width]
            candidates.append((area, value, around, labels[around] == label))
    if not candidates:
        return
    _, value, around, error = max(candidates, key=lambda each: each[0])
    step = max(1.5, STEP_UM / microns_per_pixel)
    border = math.ceil(step) + 1
    error = np.pad(error, border)
    depths = cv2.distanceTransform(error.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    longest = longest_um / microns_per_pixel

    def radius(steps: int, depth: float) -> float:
        return min(depth, WIDEST_UM / 2 / microns_per_pixel, (longest - steps * step) / 2) - 0.5

    def covered(walk: tuple[list[NDArray[np.float64]], float]) -> float:
        steps, width = len(walk[0]) - 1, 2 * radius(len(walk[0]) - 1, walk[1])
        return width * (steps * step + math.pi / 4 * width)

    path, depth = max(_walks(depths, step, int((longest - 2) / step)), key=covered)
    unmarked = np.ones(error.shape, np.uint8)
    cv2.polylines(unmarked, [np.rint([*path, path[-1]]).astype(np.int32)], False, 0)
    stroke = cv2.distanceTransform(unmarked, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= radius(len(path) - 1, depth)
    marks[around][(stroke & error)[border:-border, border:-border]] = value


def _walks(depths: NDArray[np.float32], step: float, most_steps: int) -> list[tuple[list[NDArray[np.float64]], float]]:
    """Ever longer paths from the deepest point, each with its least depth. They grow at whichever end is deeper."""
    path, depth = [np.array(np.unravel_index(depths.argmax(), depths.shape)[::-1], float)], float(depths.max())
    walks, turns = [(path, depth)], {0: list(range(16)), -1: list(range(16))}
    for _ in range(most_steps):
        moves = [(end, turn % 16, path[end] + HEADINGS[turn % 16] * step) for end in turns for turn in turns[end]]
        end, turn, place = max(moves, key=lambda move: depths[round(move[2][1]), round(move[2][0])])
        depth = min(depth, float(depths[round(place[1]), round(place[0])]))
        if depth < 1:
            break
        if len(path) == 1:
            turns[-1 - end] = [turn + 8, turn + 7, turn + 9]
        turns[end] = [turn, turn - 1, turn + 1]
        path = [place, *path] if end == 0 else [*path, place]
        walks.append((path, depth))
    return walks
