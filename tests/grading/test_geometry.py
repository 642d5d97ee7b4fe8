import cv2
import numpy as np
import pytest

from epith_core.geometry import Box, Size
from epith_core.grading.curves import distances_along
from epith_core.grading.measurements import BasalEvidence, PieceStatus
from epith_core.grading.pipeline import measure
from epith_core.grading.rulings import piece_at
from epith_core.images.pyramid import ArrayImage
from epith_core.masks.mask import EPITHELIUM, IGNORED, UNREVIEWED
from epith_core.masks.raster import Raster
from tests.grading.strips import CYTOPLASM, GLASS, STROMA, Strip, forked, measured, random_strip

Y, X = np.mgrid[:300, :400]
FROM_CENTRE = np.hypot(X - 200, Y - 150)


def flat(mask, stroma=Y > 150):
    """As a stranger would draw it: three flat colours."""
    return measured(np.uint8([(255, 255, 255), STROMA, CYTOPLASM])[np.where(mask, 2, stroma)], mask)


def thicknesses(piece):
    return [segment.chords_px[0] for segment in piece.counted]


@pytest.mark.parametrize("seed", range(16))
def test_any_strip_gets_ten_segments_of_its_thickness_with_the_base_on_stroma(seed):
    strip = random_strip(seed)
    (piece,) = strip.measured()
    assert thicknesses(piece) == pytest.approx([strip.thickness] * 10, rel=0.05)
    assert piece.basal_evidence == BasalEvidence.STROMA
    assert all(map(strip.has_base_of, piece.segments))


@pytest.mark.parametrize("strip", [Strip(length=340, degrees=25), Strip(length=380, radius=220, thickness=70)])
def test_the_axis_runs_down_the_middle_to_both_ends(strip):
    along, down = strip.place(*strip.measured()[0].axis.T)
    assert (along.min(), along.max()) == pytest.approx((-strip.length / 2, strip.length / 2), abs=strip.thickness / 10)
    assert np.abs(down).max() < strip.thickness / 15


def test_the_axis_rides_over_rete_ridges_and_the_thickness_is_their_mean():
    strip = Strip(ridges=60, degrees=170, size=(640, 320))
    (piece,) = strip.measured()
    assert np.abs(strip.place(*piece.axis.T)[1]).max() < strip.thickness / 4
    assert np.mean(thicknesses(piece)) == pytest.approx(strip.thickness, rel=0.05)
    assert max(segment.chords_px[2] for segment in piece.counted) == pytest.approx(120, rel=0.05)


@pytest.mark.parametrize("around", [GLASS, STROMA])
@pytest.mark.parametrize("degrees", [10, 190])
def test_where_both_sides_look_alike_the_nuclei_tell_the_base(around, degrees):
    strip = Strip(below=around, above=around, degrees=degrees)
    (piece,) = strip.measured()
    assert piece.basal_evidence == BasalEvidence.NUCLEI
    assert all(map(strip.has_base_of, piece.segments))


def test_a_base_that_nothing_points_to_is_called_a_guess():
    (piece,) = flat(abs(Y - 150) < 40, stroma=Y < 0)
    assert piece.basal_evidence == BasalEvidence.GUESS


def test_a_yellow_lamp_does_not_turn_glass_into_stroma():
    strip = Strip(degrees=180)
    pixels, mask, _ = strip.draw()
    (piece,) = measured((pixels * (0.95, 0.86, 0.8)).astype(np.uint8), mask)
    assert piece.basal_evidence == BasalEvidence.STROMA
    assert all(map(strip.has_base_of, piece.segments))


@pytest.mark.parametrize(
    ("mask", "thickness"),
    [
        ((Y >= 30) & (Y < 270), 240),
        (abs(X - Y - 50) < 50 * 2**0.5, 100),
        (abs(Y - 0.2 * X - 10) < 35 * 1.04**0.5, 70),
        ((Y >= 120) & (Y < 180) & (abs(X - 1.5 * (Y - 150) - 200) < 150), 60),
    ],
    ids=["thicker than half its length", "through the corners", "grazing the edge", "with slanted ends"],
)
def test_the_way_a_strip_ends_does_not_change_its_thickness(mask, thickness):
    stroma = cv2.connectedComponents((~mask).view(np.uint8))[1] == 1 if mask[:, -1].any() else Y > 150
    assert thicknesses(flat(mask, stroma)[0]) == pytest.approx([thickness] * 10, rel=0.05)


@pytest.mark.parametrize(
    ("mask", "status"),
    [
        (FROM_CENTRE < 80, PieceStatus.ISLAND),
        ((FROM_CENTRE < 120) & (FROM_CENTRE > 70), PieceStatus.RING),
        ((np.hypot((X - 200) / 4, Y - 150) < 45) & (np.hypot((X - 200) / 16, Y - 150) > 9), PieceStatus.RING),
        ((FROM_CENTRE < 140) & (np.hypot(X % 60 - 30, Y % 60 - 30) > 12), PieceStatus.TANGENTIAL),
        (Y < 150, PieceStatus.CUT_OFF),
        (Y >= 0, PieceStatus.CUT_OFF),
    ],
    ids=["disc", "ring", "flattened gland", "riddled with papillae", "no surface in view", "all epithelium"],
)
def test_what_has_no_axis_gets_a_reason_and_no_numbers(mask, status):
    (piece,) = flat(mask)
    assert (piece.status, piece.segments) == (status, ())


def test_an_empty_mask_and_a_single_pixel_have_no_pieces():
    assert flat(Y < 0) == []
    assert measured(np.zeros((1, 1, 3), np.uint8), np.ones((1, 1), bool)) == []


def test_a_papilla_cut_across_does_not_thin_the_strip():
    (piece,) = flat((abs(Y - 149.5) < 60) & (FROM_CENTRE > 12))
    assert thicknesses(piece) == pytest.approx([120] * 10, rel=0.02)


def test_a_segment_over_a_follicle_is_not_measured():
    (piece,) = flat((abs(Y - 59.5) < 25) | ((abs(X - 180) < 18) & (Y > 60) & (Y < 240)), stroma=Y > 60)
    assert np.ptp(piece.axis[:, 0]) > 380
    assert [segment.number for segment in piece.segments if segment.status == PieceStatus.TANGENTIAL] == [5]


@pytest.mark.parametrize("stroma_from_row", [0, 180, 360])
def test_a_branching_piece_is_measured_arm_by_arm(stroma_from_row):
    trunk, arm = flat(forked(), stroma=np.indices((360, 480))[0] >= stroma_from_row)
    assert [np.median(thicknesses(piece)) for piece in (trunk, arm)] == pytest.approx([31, 31], rel=0.05)
    assert sum(each.length_px for piece in (trunk, arm) for each in piece.counted) > 560
    assert piece_at([trunk], arm.anchor) is None


def test_a_real_ridged_piece_is_measured_with_the_keratin_on_it_ignored(data):
    folder, name = data / "squamous" / "test", "fistula_x26132_y20200"
    mask, ignored = (cv2.imread(folder / part / f"{name}.png", 0) > 127 for part in ("masks", "ignore"))
    pixels = cv2.imread(folder / "images" / f"{name}.jpg", cv2.IMREAD_COLOR_RGB)
    assert len(measured(pixels, mask | ignored * np.uint8(IGNORED), 0.81)[0].counted) >= 7


def test_a_long_strip_is_cut_into_segments_of_a_fixed_length():
    (piece,) = Strip(size=(2000, 160), thickness=60, nucleus_radius=2).measured(microns_per_pixel=2.5)
    assert [segment.length_px * 2.5 for segment in piece.segments] == pytest.approx([250] * 20, rel=0.03)
    assert distances_along(piece.axis)[-1] == pytest.approx(2000, rel=0.01)


def test_no_chord_is_measured_up_to_an_ignored_area_but_an_unreviewed_one_is_an_edge():
    pixels, mask, _ = Strip(thickness=100).draw()
    flags = np.where(mask, EPITHELIUM, UNREVIEWED).astype(np.uint8)
    flags[:160, 190:290] |= IGNORED
    (piece,) = measure(ArrayImage(pixels), Raster.from_array(flags), 1, 1.0)
    assert [segment.number for segment in piece.segments if segment.status == PieceStatus.CUT_OFF] == [5, 6]
    assert thicknesses(piece) == pytest.approx([100] * 8, rel=0.05)


def test_a_mask_on_a_coarser_grid_gives_lengths_in_image_pixels():
    strip = Strip(thickness=200, degrees=200, size=(960, 720), nucleus_radius=12)
    pixels, mask, _ = strip.draw()
    (piece,) = measure(ArrayImage(pixels), Raster.from_array(mask[2::4, 2::4]), 4, 0.25)
    assert thicknesses(piece) == pytest.approx([200] * 10, rel=0.05)
    assert all(map(strip.has_base_of, piece.segments))


class WavySlide:
    """A slide that is drawn as it is read: 10 mm of a wavy strip, 150 µm thick, under a layer of stroma."""

    size = Size(20_000, 6_000)
    largest_read_px = 0

    def depth(self, box, downsample):
        x, y = (np.arange(box[axis], box[axis + 2], dtype=np.float32) * downsample + downsample / 2 for axis in (0, 1))
        return (y[:, None] - 3000 - 1500 * np.sin(x / 2000)) / np.hypot(1, 0.75 * np.cos(x / 2000))

    def read(self, box, downsample=1.0):
        self.largest_read_px = max(self.largest_read_px, box.size.area)
        depth = self.depth(box, downsample)
        return np.uint8([STROMA, CYTOPLASM, GLASS])[(depth > -150).view(np.uint8) + (depth > 150)]


def test_a_strip_across_a_slide_is_measured_from_small_reads():
    slide = WavySlide()
    mask = Raster.from_array(np.abs(slide.depth(slide.size.reduced(4).box, 4)) < 150)
    mask.write(Box(100, 1300, 180, 1320), np.ones((20, 80), np.uint8))
    strip, crumb = measure(slide, mask, 4, 0.5)
    assert thicknesses(strip) == pytest.approx([300] * 45, rel=0.05)
    assert all(segment.point_at(0)[1] < segment.point_at(1)[1] for segment in strip.segments)
    assert crumb.status == PieceStatus.ISLAND
    assert slide.largest_read_px <= 1_000_000
