import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from epith_core.errors import InputError, MissingError
from epith_core.geometry import Box
from epith_core.images.reader import check_pixels, open_image

KINDS = ["png", "jpeg", "webp", "bmp", "tiff", "pyramid"]


@pytest.fixture(scope="module")
def files(tmp_path_factory, picture):
    folder, small = tmp_path_factory.mktemp("whole"), picture[:96, :128]
    for kind in KINDS[:-1]:
        Image.fromarray(small).save(folder / kind, kind)
    with tifffile.TiffWriter(folder / "pyramid") as file:
        for level in range(3):
            file.write(small[:: 2**level, :: 2**level], tile=(32, 32), compression="jpeg", subfiletype=min(level, 1))
    return {kind: (folder / kind).read_bytes() for kind in KINDS}


def refusal(path, content=None):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError) as raised, open_image(path, "biopsy 7") as image:
        check_pixels(image)
    assert str(raised.value).startswith("biopsy 7 ")
    return str(raised.value)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.95])
def test_a_truncated_file_is_refused(tmp_path, files, kind, kept):
    assert "cut short" in refusal(tmp_path / "a", files[kind][: int(len(files[kind]) * kept)])


@pytest.mark.parametrize("name", ["oesophagus.tiff", "cmu-1-small-region.svs", "tcga-cr-7395-01a-01-ts1.svs"])
def test_a_truncated_slide_is_refused(tmp_path, data, name):
    content = (data / "slides" / name).read_bytes()
    assert "cut short" in refusal(tmp_path / name, content[: len(content) * 9 // 10])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"%PDF-1.7\n", "is a PDF"), (b"image,grade\n", "not a picture")]
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    assert cause in refusal(tmp_path / "a.png", content)


def test_a_folder_is_refused_and_a_lost_file_is_missing(tmp_path):
    assert "not a file" in refusal(tmp_path)
    with pytest.raises(MissingError, match=r"gone\.png"):
        open_image(tmp_path / "gone.png")


def test_an_mrxs_file_without_its_folder_does_not_show_its_preview(tmp_path, files):
    assert "folder of the same name" in refusal(tmp_path / "a.mrxs", files["jpeg"])


@pytest.mark.parametrize("side", [400_000, 2_000_000_000])
@pytest.mark.parametrize("kind", ["png", "bmp", "tiff"])
def test_a_header_over_the_pixel_limit_is_refused_on_opening(tmp_path, files, kind, side):
    content = bytearray(files[kind])
    if kind == "png":
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif kind == "bmp":
        content[18:26] = struct.pack("<ii", side, side)
    (tmp_path / "a").write_bytes(content)
    if kind == "tiff":
        with tifffile.TiffFile(tmp_path / "a", mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength"):
                file.pages.first.tags[tag].overwrite(side, dtype="I")
    with pytest.raises(InputError, match="over the limit"):
        open_image(tmp_path / "a")


def test_fluorescence_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a", np.zeros((5, 32, 32), np.uint16), ome=True, metadata={"axes": "CYX"})
    assert "5 channels" in refusal(tmp_path / "a")


def test_entities_in_ome_metadata_are_refused(tmp_path, picture):
    xml = '<?xml version="1.0"?><!DOCTYPE OME [<!ENTITY a "b">]><OME><Image Name="&a;"/></OME>'
    tifffile.imwrite(tmp_path / "a", picture, description=xml, metadata=None)
    assert "damaged" in refusal(tmp_path / "a")


@settings(max_examples=250)
@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 2**32), reach=st.sampled_from([64, 400, 10**6]))
def test_a_damaged_file_opens_or_raises_our_own_error(tmp_path_factory, files, kind, seed, reach):
    random, content = np.random.default_rng(seed), np.frombuffer(files[kind], np.uint8).copy()
    content[random.integers(0, min(reach, len(content)), 3)] = random.integers(0, 256, 3)
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content)
    with suppress(InputError), open_image(path) as image:
        check_pixels(image)
        assert image.read(Box(0, 0, 40, 30), 2.5).shape == (30, 40, 3)
