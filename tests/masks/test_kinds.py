import json

import numpy as np
import pytest
from PIL import Image

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.kinds import KindMap
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.mask import label_areas, label_codes
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.masks.settings import PRESETS
from tests.samples import tissue, write_png


def outputs():
    """At 4 µm a cell: a strip that turns glandular, with a doubtful spot in it and a gland just below."""
    epithelium, squamous = np.zeros((2, 100, 600), np.uint8)
    epithelium[10:50] = epithelium[54:62, 100:108] = 255
    squamous[10:50, :400] = 250
    squamous[20:35, 200:215] = 0
    return ProbabilityMap(Raster.from_array(epithelium), 4), ProbabilityMap(Raster.from_array(squamous), 4)


def outline(probability):
    return outline_mask(probability, Size(2400, 400), 1, 1.0, PRESETS["none"])


def test_the_kind_is_decided_over_connected_neighbours():
    epithelium, squamous = outputs()
    kinds, mask = KindMap.decided(epithelium, squamous, 1.0), outline(epithelium)
    labelled = kinds.labelled(mask, 1)
    codes = label_codes(labelled.read())
    at = [LABEL_BY_CODE[codes[y, x]] for x, y in ((100, 100), (830, 110), (416, 232), (1750, 100))]
    assert at == [Label.SQUAMOUS, Label.SQUAMOUS, Label.GLANDULAR, Label.GLANDULAR]
    assert np.array_equal(codes > 0, mask.read())
    assert (outline(kinds.squamous_part(epithelium)).read() != (codes == Label.SQUAMOUS.code)).sum() < 20


def test_an_image_with_no_epithelium_has_no_kinds():
    nothing = ProbabilityMap(Raster(Size(1, 1)), 4)
    assert not label_areas(KindMap.decided(nothing, nothing, 1.0).labelled(Raster(Size(3, 3)), 1))


def test_a_model_with_one_output_says_that_it_cannot_tell(epith, tmp_path):
    picture = write_png(tmp_path / "a.png", tissue()[0])
    with pytest.raises(InputError, match="cannot tell squamous"):
        epith("segment", picture, "--out", tmp_path / "out", "--only", "squamous", "--model", "epithnet-64")


def test_segment_leaves_real_glands_out_or_names_them(epith, data, tmp_path):
    gland = min((data / "colon-glas" / "train" / "images").iterdir())

    def segmented(*options):
        epith("segment", gland, "--out", tmp_path, "--model", "accurate", "--mpp", 0.62, *options)
        return np.asarray(Image.open(tmp_path / f"{gland.stem}_mask.png"))

    assert not segmented("--only", "squamous").any()
    assert (segmented("--kinds") == 1 + Label.GLANDULAR.code).mean() > 0.2
    mask = tmp_path / f"{gland.stem}_mask.png"
    assert json.loads(epith("score", mask, mask, "--only", "squamous"))["tp"] == 0
