"""Rulings outlast edits. The real pictures and edits are ones on which a ruling that hung on a point went wrong."""

import cv2
import numpy as np
import pytest

from epith_core.grading.measurements import BasalEvidence, PieceStatus
from epith_core.grading.rulings import RulingKind, base_flipped, piece_toggled, segment_toggled
from epith_core.masks.labels import Label
from epith_core.masks.mask import label_bits
from epith_core.masks.raster import Raster
from epith_core.store.tables import MeasurementChoice
from epith_core.workspace.images.library import describe_image
from tests.grading.library import add_drawn, pieces_of, rule
from tests.grading.strips import Strip


class Picture:
    def __init__(self, workspace, pixels, mask, mpp=1.0):
        self.workspace, self.mask = workspace, mask.astype(np.uint8)
        self.image = add_drawn(workspace, pixels, mask, mpp=mpp)

    def pieces(self):
        return pieces_of(self.workspace, self.image)

    def rule(self, choose, number=1):
        piece = self.pieces()[number - 1]
        rule(self.workspace, self.image, piece, choose(piece))

    def stroke(self, start, end, value=0, width=30):
        cv2.line(self.mask, start, end, value, width)
        describe_image(self.workspace, self.image.id, author="reviewer-a", truth=Raster.from_array(self.mask))
        return self.pieces()


@pytest.fixture
def real(workspace, data):
    def add(name):
        (path,) = data.glob(f"squamous/*/images/{name}.jpg")
        row = next(line for line in (path.parents[1] / "index.csv").read_text().splitlines() if name in line)
        mask = cv2.imread(path.parents[1] / "masks" / f"{name}.png", cv2.IMREAD_GRAYSCALE) > 127
        return Picture(workspace, cv2.imread(path, cv2.IMREAD_COLOR_RGB), mask, float(row.split(",")[2]))

    return add


def upwards(piece):
    return np.sum([np.subtract(each.point_at(1), each.point_at(0)) for each in piece.segments], axis=0)


def test_a_flip_outlasts_an_erased_spot(real):
    picture = real("keloid-scar_x5960_y1050")
    before = upwards(picture.pieces()[0])
    picture.rule(base_flipped)
    measured = [piece for piece in picture.stroke((640, 335), (675, 315)) if piece.counted]
    assert measured and all(upwards(piece) @ before < 0 for piece in measured)


def test_an_undone_flip_stays_undone_and_an_excluded_piece_stays_out_when_cut(real):
    picture = real("morphea_x8810_y1920")
    before = upwards(picture.pieces()[0])
    picture.rule(base_flipped), picture.rule(base_flipped)
    measured = [piece for piece in picture.stroke((899, 509), (899, 509)) if piece.counted]
    assert measured and all(upwards(piece) @ before > 0 for piece in measured)
    for number, piece in enumerate(picture.pieces(), 1):
        if piece.counted:
            picture.rule(piece_toggled, number)
    for cut in (((862, 475), (872, 465)), ((600, 300), (900, 200))):
        pieces = picture.stroke(*cut)
        assert not any(piece.counted for piece in pieces)
    assert sum(piece.status == PieceStatus.EXCLUDED for piece in pieces) >= 2


def test_an_excluded_crumb_that_is_joined_on_does_not_exclude_the_strip(real):
    picture = real("morphea_x2310_y570")
    strip, crumb = picture.pieces()
    picture.rule(piece_toggled, 2)
    (joined,) = picture.stroke(crumb.anchor, min(map(tuple, strip.axis.astype(int).tolist()), key=lambda p: p[1]), 1)
    assert len(joined.counted) >= 8


def test_an_exclusion_keeps_to_its_own_tissue_when_two_pieces_are_joined(workspace):
    pixels, mask, _ = Strip(thickness=60).draw()
    mask[:, 280:300] = False
    picture = Picture(workspace, pixels, mask)
    picture.rule(piece_toggled, 2)
    picture.rule(lambda piece: segment_toggled(piece, piece.segments[0]))
    (joined,) = picture.stroke((270, 180), (310, 180), 1, 60)
    assert [segment.number for segment in joined.counted] == [2, 3, 4, 5, 6]
    picture.rule(lambda piece: segment_toggled(piece, piece.segments[8]))
    assert [segment.number for segment in picture.pieces()[0].counted] == [2, 3, 4, 5, 6, 9]


def test_a_glandular_stretch_is_left_out_until_it_is_included(workspace):
    pixels, mask, _ = Strip(thickness=50).draw()
    labels = np.where(np.arange(480) < 240, label_bits(Label.CIN1), label_bits(Label.AIS)).astype(np.uint8)
    picture = Picture(workspace, pixels, mask * (labels | 1))
    squamous, glandular = picture.pieces()
    assert [each.label for each in squamous.counted] == [Label.CIN1] * 10
    assert (glandular.status, glandular.grade, glandular.counted) == (PieceStatus.GLANDULAR, Label.AIS, [])
    picture.rule(piece_toggled, 2)
    assert [each.label for each in picture.pieces()[1].counted] == [Label.AIS] * 10


def test_a_released_ruling_finds_its_tissue_though_its_point_is_erased_before_anyone_looks(workspace):
    picture = Picture(workspace, *Strip().draw()[:2])
    x, y = base_flipped(piece := picture.pieces()[0]).point
    with workspace.database.write() as session:
        session.add(MeasurementChoice(image_id=picture.image.id, kind=RulingKind.BASE, x=x, y=y, reviewer="reviewer-a"))
    (edited,) = picture.stroke((x, y), (x, y - 30))
    assert edited.basal_evidence == BasalEvidence.REVIEWER and upwards(edited) @ upwards(piece) < 0
