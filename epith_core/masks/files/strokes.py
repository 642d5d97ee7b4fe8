"""Joins freehand strokes into outlines. On a large slide, people lift the pen to move the view."""

import numpy as np

from epith_core.masks.files.shapes import Points

_CLOSED_GAP = 0.02
_CLOSABLE_GAP = 0.25
"""Both are the distance between a stroke's ends, as a share of its length."""
_JOINING_GAP = 0.1
"""Between two strokes, as a share of the longer one's length."""


def outlines_of(strokes: list[Points]) -> tuple[list[tuple[list[int], Points]], int]:
    """Each outline with the numbers of its strokes, and how many strokes are left over as lines."""
    lengths = np.array([_steps(stroke).sum() for stroke in strokes])
    ends = np.array([(stroke[0], stroke[-1]) for stroke in strokes]).reshape(-1, 2, 2)
    is_free = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > _CLOSED_GAP * lengths
    outlines = [([number], strokes[number]) for number in np.flatnonzero(~is_free).tolist()]
    for first in range(len(strokes)):
        if is_free[first] and (loop := _loop_from(first, ends, lengths, is_free)):
            numbers = [number for number, _ in loop]
            is_free[numbers] = False
            outlines.append((numbers, np.concatenate([strokes[number][::step] for number, step in loop])))
    alone = [([number], strokes[number]) for number in np.flatnonzero(is_free).tolist() if _closes(strokes[number])]
    return outlines + alone, int(is_free.sum()) - len(alone)


def _loop_from(first: int, ends: Points, lengths: Points, is_free: np.ndarray) -> list[tuple[int, int]]:
    """The strokes that lead back to the first, each with its direction; none if the way breaks off."""
    loop, tip, unused = [(first, 1)], ends[first, 1], is_free.copy()
    while True:
        last = loop[-1][0]
        unused[last] = False
        gaps = np.linalg.norm(ends - tip, axis=2)
        home = gaps[first, 0]
        gaps[~unused[:, None] | (gaps > _JOINING_GAP * np.maximum(lengths, lengths[last])[:, None])] = np.inf
        if home <= gaps.min():
            return loop if len(loop) > 1 and home <= _JOINING_GAP * sum(lengths[number] for number, _ in loop) else []
        number, end = divmod(int(gaps.argmin()), 2)
        loop.append((number, -1 if end else 1))
        tip = ends[number, 1 - end]


def _closes(stroke: Points) -> bool:
    """Whether it comes most of the way round, or is a polygon whose last side is left unsaid."""
    gap, steps = np.linalg.norm(stroke[0] - stroke[-1]), _steps(stroke)
    return bool(gap <= _CLOSABLE_GAP * steps.sum() or gap <= 1.5 * steps.max())


def _steps(stroke: Points) -> Points:
    return np.asarray(np.linalg.norm(np.diff(stroke, axis=0), axis=1))
