import cv2
import numpy as np
import pytest

from epith_core.geometry import Box, Size
from epith_core.grading.stretching import stretch
from epith_core.masks.raster import Raster
from epith_core.masks.tools.brush import rectangle
from tests.grading.strips import Strip, forked

ROWS, COLUMNS = np.mgrid[:360, :480] + 0.5


def taken(mask, *points, least_length_px=20):
    raster = Raster.from_array(mask)
    return (stretch(raster.size, lambda _box: raster, points, least_length_px, 1).read() > 0) & mask


@pytest.mark.parametrize(
    "strip", [Strip(degrees=25), Strip(radius=260, length=420, thickness=70), Strip(ridges=40, thickness=70)]
)
@pytest.mark.parametrize("depths", [(-25, 20), (-60, 60)], ids=["along", "across"])
def test_a_drag_takes_the_whole_thickness_between_two_square_cuts(strip, depths):
    along, down = strip.place(COLUMNS, ROWS)
    ends = [np.hypot(along - place, down - depth).argmin() for place, depth in zip((-60, 45), depths, strict=True)]
    mask = strip.draw()[1]
    found = taken(mask, *((COLUMNS.flat[end], ROWS.flat[end]) for end in ends))
    assert found[mask & (along > -55) & (along < 40)].all()
    assert not found[(along < -65) | (along > 50)].any()


def test_a_drag_straight_across_takes_the_width_of_the_brush():
    mask = Strip().draw()[1]
    assert np.array_equal(
        taken(mask, (200, 50), (200, 300), least_length_px=40).any(axis=0)[177:224:4], [0, *[1] * 10, 0]
    )


def test_a_drag_keeps_to_its_arm_and_to_its_side_of_a_fold():
    found = taken(forked(), (330, 138), (460, 63))
    assert found[100, 395] and not found[:, :310].any() and not found[180:].any()
    folded = (
        cv2.polylines(
            np.zeros((360, 480), np.uint8), [np.int32([(20, 140), (430, 140), (430, 200), (20, 200)])], False, 1, 40
        )
        > 0
    )
    found = taken(folded, (100, 90), (100, 250))
    assert found[140, 100] and found[200, 100] and not found[:, 130:].any()


def test_a_drag_around_a_ring_follows_it_and_one_on_nothing_takes_nothing():
    ring = np.abs(np.hypot(COLUMNS - 240, ROWS - 180) - 130) < 20
    found = taken(ring, *((240 + 135 * np.cos(turn), 180 + 135 * np.sin(turn)) for turn in np.linspace(0, np.pi, 20)))
    assert found[190:][ring[190:]].all() and not found[:165].any()
    assert not taken(ring, (230, 170), (250, 190)).any()
    assert not taken(ring, (-900, -900), (-800, -800)).any()


def test_on_a_slide_only_the_surroundings_of_the_drag_are_read():
    mask, boxes = rectangle(Size(40_000, 20_000), Box(0, 9001, 40_000, 9203), 1), []
    patch = stretch(mask.size, lambda box: boxes.append(box) or mask, [(20_000, 9100), (23_000, 9120)], 20, 1)
    assert patch.read(Box(20_010, 9001, 22_990, 9203)).all()
    assert not patch.read(Box(19_000, 9001, 19_990, 9203)).any()
    assert max(box.size.area for box in boxes) < mask.size.area / 50
