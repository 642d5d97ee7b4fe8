import csv

import cv2
import numpy as np
import pytest

from epith_core.grading.grades import Grade
from epith_core.grading.measurements import BasalEvidence, PieceStatus
from epith_core.grading.straightening import straightened
from epith_core.images.pyramid import ArrayImage
from tests.grading.strips import CYTOPLASM, GLASS, NUCLEUS, Strip, measured


def by_third(piece, name):
    return np.nanmean([[getattr(third, name) for third in segment.thirds] for segment in piece.counted], axis=0)


@pytest.mark.parametrize("grade", [Grade.CIN1, Grade.CIN2, Grade.CIN3])
def test_nuclear_density_in_each_third_is_what_was_drawn(grade):
    strip = Strip(thickness=210, grade=grade, degrees=180, size=(640, 300))
    pixels, mask, centres = strip.draw()
    (piece,) = measured(pixels, mask)
    drawn = np.histogram(-strip.place(*centres.T)[1], 3, (-105, 105))[0] / (640 * 70)
    assert by_third(piece, "nuclei_per_px2") == pytest.approx(drawn, rel=0.12)


def test_sizes_in_microns_do_not_depend_on_the_scanner():
    coarse = Strip(thickness=120, grade=Grade.CIN3, size=(400, 200), nucleus_radius=4)
    pixels, mask, _ = coarse.draw()
    fine = (cv2.resize(pixels, None, fx=4, fy=4), np.kron(mask, np.ones((4, 4), bool)))
    sizes = [
        np.mean([segment.thirds[1].sizes(scale) for segment in measured(*drawn, scale)[0].counted], axis=0)
        for drawn, scale in (((pixels, mask), 1.0), (fine, 0.25))
    ]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.1)
    assert sizes[0][1:] == pytest.approx((np.pi * 4.5**2, 12.3), rel=0.2)


def test_a_crowded_base_is_bluer_rougher_and_more_closely_spaced():
    (piece,) = Strip(thickness=150).measured()
    for name in ("nuclear_share", "haematoxylin_share", "texture_contrast", "texture_entropy"):
        lower, _, upper = by_third(piece, name)
        assert lower > 1.1 * upper, name
    assert by_third(piece, "nuclear_spacing_px")[0] < 0.8 * by_third(piece, "nuclear_spacing_px")[2]


def test_clear_cells_are_pale_and_their_walls_are_not_nuclei():
    pixels, mask, _ = Strip(thickness=150).draw()
    rows, columns = np.indices(mask.shape)
    pixels[105:150] = CYTOPLASM
    pixels[(rows >= 105) & (rows < 150) & (rows % 15 > 2) & (columns % 15 > 2)] = 238
    (piece,) = measured(pixels, mask)
    assert by_third(piece, "pale_share") == pytest.approx([0, 0, 0.58], abs=0.05)
    assert by_third(piece, "nuclei_per_px2")[2] < 0.05 * by_third(piece, "nuclei_per_px2")[0]


def test_one_row_of_nuclei_is_a_lining_but_several_rows_as_thin_are_not():
    def status(rows):
        pixels, mask, _ = Strip(thickness=38, size=(400, 120)).draw()
        pixels[mask] = CYTOPLASM
        for x in range(5, 400, 11):
            for y in rows:
                cv2.circle(pixels, (x, y), 3, NUCLEUS, -1)
        return measured(pixels, mask)[0].status

    assert (status([70]), status([48, 60, 72])) == (PieceStatus.LINING, PieceStatus.MEASURED)


def test_at_a_junction_only_the_lining_is_left_out():
    pixels, mask, _ = Strip(thickness=100, size=(600, 200)).draw()
    pixels[:120, 360:], mask[:120, 360:], pixels[120:150, 360:] = GLASS, False, CYTOPLASM
    for x in range(365, 600, 11):
        cv2.circle(pixels, (x, 141), 3, NUCLEUS, -1)
    (piece,) = measured(pixels, mask)
    statuses = [segment.status for segment in piece.segments]
    assert (statuses[:5], statuses[7:]) == ([PieceStatus.MEASURED] * 5, [PieceStatus.LINING] * 3)
    assert [segment.status for segment in piece.including(PieceStatus.LINING).segments[7:]] == [
        PieceStatus.MEASURED
    ] * 3


def test_the_straightened_strip_has_its_base_at_the_bottom():
    pixels, mask, _ = Strip(radius=240, length=400, degrees=140).draw()
    (piece,) = measured(pixels, mask)
    strip = np.hstack(straightened(ArrayImage(pixels), piece.segments, 400, 400))
    assert strip.shape[1] / strip.shape[0] == pytest.approx(400 / 90, rel=0.08)
    top, _, bottom = (np.mean(third[..., 0] < 130) for third in np.array_split(strip, 3))
    assert bottom > 2.5 * top


def real(data, folder, prefix):
    with (data / folder / "index.csv").open(encoding="utf-8") as index:
        row = next(row for row in csv.DictReader(index) if row["image"].startswith(prefix))
    pixels = cv2.imread(data / folder / "images" / row["image"], cv2.IMREAD_COLOR_RGB)
    mask = cv2.imread((data / folder / "masks" / row["image"]).with_suffix(".png"), cv2.IMREAD_GRAYSCALE) > 127
    return measured(pixels, mask, float(row["microns_per_pixel"]))[0]


@pytest.mark.parametrize("name", ["BS7_x1260", "EAS22_x360", "keloid-scar_x5960"])
def test_real_strips_with_the_surface_on_top_have_their_base_below(data, name):
    piece = real(data, "squamous/train", name)
    assert len(piece.counted) >= 9
    assert piece.basal_evidence == BasalEvidence.STROMA
    assert np.median([each.point_at(0)[1] - each.point_at(1)[1] for each in piece.counted]) > 30


def test_a_real_tangential_cut_and_a_real_lining_are_left_out(data):
    assert real(data, "squamous/train", "EAS17_x4060").status == PieceStatus.TANGENTIAL
    assert real(data, "mixed-epithelia/train", "gallbladder-adenomyoma").status == PieceStatus.LINING
