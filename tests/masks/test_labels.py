from itertools import combinations

import numpy as np
import pytest
from skimage.color import rgb2lab

from epith_core.geometry import Box, Size
from epith_core.grading.grades import Grade, worst
from epith_core.masks.label_names import parse_label
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.mask import (
    ALL_FLAGS,
    EPITHELIUM,
    LABEL,
    OUTLINE,
    UNREVIEWED,
    apply_patch,
    label_areas,
    label_bits,
    replacement,
)
from epith_core.masks.raster import Raster
from epith_core.masks.tools import brush
from epith_core.masks.tools.operations import ADD, ERASE, IGNORE, MARK_REVIEWED, labelling

EVERY_PIXEL = [flags | label_bits(label) for flags in range(16) for label in LABEL_BY_CODE if flags & 1 or not label]
# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def test_stored_codes_never_change():
    stored = "Squamous Glandular Metaplasia Normal CIN1 CIN2 CIN3 HSIL AIS Carcinoma Ungradable"
    assert [Label(name).code for name in stored.split()] == list(range(1, 12))


@pytest.mark.parametrize("flags", [ALL_FLAGS, OUTLINE])
def test_a_patch_can_turn_any_pixel_into_any_other(flags):
    before, wanted = (np.uint8(each) for each in np.meshgrid(EVERY_PIXEL, EVERY_PIXEL))
    mask = Raster.from_array(before)
    apply_patch(mask, replacement(mask, Raster.from_array(wanted), flags))
    assert np.array_equal(mask.read(), before & (ALL_FLAGS ^ flags) | wanted & flags)


def test_labelling_never_moves_the_outline_and_erasing_takes_the_label_away():
    before = np.array([EVERY_PIXEL], np.uint8)
    mask = Raster.from_array(before)
    apply_patch(mask, brush.rectangle(mask.size, mask.size.box, labelling(Label.CIN2)))
    assert np.array_equal(mask.read(), before & (ALL_FLAGS ^ LABEL) | (before & EPITHELIUM) * label_bits(Label.CIN2))
    for value in (ERASE, ADD):
        apply_patch(mask, brush.rectangle(mask.size, mask.size.box, value))
        assert not (mask.read() & LABEL).any()


def test_areas_count_only_known_epithelium():
    mask = Raster(Size(3000, 2000), UNREVIEWED)
    for box, value in (
        (Box(0, 0, 2000, 2000), MARK_REVIEWED),
        (Box(0, 0, 3000, 1100), ADD),
        (Box(0, 0, 1100, 2000), labelling(Label.CIN1)),
        (Box(1990, 0, 2500, 10), labelling(Label.CIN3)),
        (Box(2500, 0, 2600, 10), labelling(Label.CARCINOMA)),
        (Box(0, 0, 10, 10), IGNORE),
    ):
        apply_patch(mask, brush.rectangle(mask.size, box, value))
    assert label_areas(mask) == {None: 900 * 1100 - 100, Label.CIN1: 1100 * 1100 - 100, Label.CIN3: 100}
    assert worst(label_areas(mask)) is Grade.CIN3
    assert worst([Label.SQUAMOUS, None]) is None


@pytest.mark.parametrize(
    ("label", "spellings"),
    [
        (Label.SQUAMOUS, "squamous | Squamous epithelium | Epithelium: Squamous | ectocervix"),
        (Label.GLANDULAR, "endocervical | Endocervical glands | columnar_epithelium | Glands"),
        (Label.METAPLASIA, "Squamous metaplasia | immature metaplasia"),
        (Label.NORMAL, "NORMAL | normal epithelium"),
        (Label.CIN1, "CIN 1 | LSIL | Low-grade SIL"),
        (Label.CIN3, "cin-III | carcinoma in situ"),
        (Label.HSIL, "CIN2/3 | cin_2_or_3 | High-grade squamous intraepithelial lesion"),
        (None, "Epithelium | Negative | Tumor | Stroma | 3 | normal stroma | non-squamous"),
    ],
)
def test_a_label_is_read_in_its_usual_spellings(label, spellings):
    assert {parse_label(text) for text in spellings.split(" | ")} == {label}


def test_every_label_is_read_by_its_own_name():
    assert [parse_label(label) for label in Label] == list(Label)


@pytest.mark.parametrize("vision", VISIONS)
def test_the_colours_stay_apart_for_colour_blind_readers(vision):
    linear = (np.array([label.colour for label in Label]) / 255) ** 2.2
    seen = rgb2lab((linear @ np.transpose(VISIONS[vision])).clip(0, 1) ** (1 / 2.2))
    assert min(np.linalg.norm(first - second) for first, second in combinations(seen, 2)) > 25
