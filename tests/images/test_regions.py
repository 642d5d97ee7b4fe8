"""Regions, scales, slides and large files."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import openslide
import pytest
import pyvips
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from epith_core.errors import Cancelled, InputError
from epith_core.geometry import Box
from epith_core.images.pyramid import ArrayImage
from epith_core.images.reader import companion_files, open_image
from epith_core.images.viewing import viewing_copy

corners, sides = st.integers(-30, 400), st.integers(1, 200)


@given(corners, corners, sides, sides, st.sampled_from([0.37, 1, 1.5, 2, 3.3, 4, 5.71, 16]))
def test_a_cell_is_the_same_in_any_box_and_white_outside(picture, left, top, width, height, downsample):
    image, box = ArrayImage(picture), Box(left, top, left + width, top + height)
    whole = image.read(image.size.reduced(downsample).box, downsample)
    padded = np.pad(whole, ((30, 600), (30, 600), (0, 0)), constant_values=255)
    assert (image.read(box, downsample) == padded[box.slices_in(Box(-30, -30, 0, 0))]).all()


@pytest.mark.parametrize("downsample", [1.5, 2, 3, 4, 6])
def test_a_reduced_picture_is_not_shifted(tmp_path, picture, downsample):
    Image.fromarray(picture[:300, :396]).save(tmp_path / "a.jpg", quality=98)
    with open_image(tmp_path / "a.jpg") as image:
        size = image.size.reduced(downsample)
        averaged = cv2.resize(picture[:300, :396], size, interpolation=cv2.INTER_AREA)
        assert np.abs(image.read(size.box, downsample).astype(int) - averaged).mean() < 1.2


@pytest.mark.parametrize(
    ("name", "microns_per_pixel"),
    [
        ("boxes.tiff", None),
        ("boxes_0.dcm", 0.499),
        ("cmu-1-small-region.svs", 0.499),
        ("oesophagus.tiff", 0.5056),
        ("tcga-cr-7395-01a-01-ts1.svs", None),
    ],
)
def test_a_real_slide_reads_as_openslide_does_from_many_threads(data, name, microns_per_pixel):
    with open_image(data / "slides" / name) as image, openslide.OpenSlide(data / "slides" / name) as slide:
        assert image.size == slide.dimensions
        assert image.microns_per_pixel == pytest.approx(microns_per_pixel)
        left, top = image.size.width // 3, image.size.height // 3
        box = Box(left, top, left + 600, top + 600).intersect(image.size.box)
        expected = np.asarray(slide.read_region((left, top), 0, box.size))[..., :3]
        with ThreadPoolExecutor(4) as threads:
            for tile, pixels in zip(box.tiles(100), threads.map(image.read, box.tiles(100)), strict=True):
                assert (pixels == expected[tile.slices_in(box)]).all()


def test_the_label_and_macro_of_a_slide_are_not_among_its_levels(data):
    with open_image(data / "slides" / "cmu-1-small-region.svs") as image:
        assert [level.size for level in image.stored_levels] == [(2220, 2967)]


def test_levels_in_uneven_steps_are_all_found(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for step in (1, 8, 16):
            pixels = np.zeros((1024 // step, 2048 // step, 3), np.uint8)
            file.write(pixels, tile=(64, 64), subfiletype=int(step > 1), metadata=None)
    with open_image(tmp_path / "a.tif") as image:
        assert [level.downsample for level in image.stored_levels] == [1, 8, 16]


def test_a_bad_tile_does_not_spoil_the_others(tmp_path, data):
    path = shutil.copyfile(data / "slides" / "tcga-cr-7395-01a-01-ts1.svs", tmp_path / "a.svs")
    with tifffile.TiffFile(path) as file, path.open("r+b") as raw:
        raw.seek(file.pages.first.dataoffsets[0])
        raw.write(bytes(100))
    with open_image(path) as image:
        with pytest.raises(InputError, match=r"a\.svs is damaged"):
            image.read(Box(0, 0, 10, 10))
        assert image.read(Box(2100, 2100, 2200, 2200)).mean() < 220


def test_a_tile_that_the_scanner_left_out_is_white(tmp_path):
    tiles = iter([np.zeros((16, 16, 3), np.uint8), None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32, 3), dtype="uint8", tile=(16, 16), compression="zlib")
    with open_image(tmp_path / "a.tif") as image:
        assert image.read(image.size.box)[0, 15:17].tolist() == [[0] * 3, [255] * 3]


def test_a_dicom_slide_names_the_rest_of_its_series(data):
    assert companion_files(data / "slides" / "boxes_0.dcm") == [data / "slides" / "boxes_1.dcm"]
    assert companion_files(data / "slides" / "boxes.tiff") == []


READ_ALL = """
import sys, psutil
from pathlib import Path
from epith_core.images.reader import open_image
image, most = open_image(Path(sys.argv[1])), 0
for tile in image.size.reduced(16).box.tiles(128):
    assert (image.read(tile, 16) == 200).all()
    most = max(most, psutil.Process().memory_info().rss)
print(most)
"""


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.png", {"compression": 1}), ("a.tif", {"compression": "deflate", "level": 1})],
)
def test_a_14000_pixel_square_opens_in_bounded_memory(tmp_path, name, options):
    (pyvips.Image.black(14_000, 14_000) + 200).cast("uchar").write_to_file(tmp_path / name, **options)
    most_bytes = int(subprocess.check_output([sys.executable, "-c", READ_ALL, tmp_path / name]))
    assert most_bytes < 14_000**2 * 3 / 2


@pytest.fixture(scope="module")
def large(tmp_path_factory, picture):
    """In a single strip, just too large to hold in memory."""
    path, pixels = tmp_path_factory.mktemp("large") / "a.tif", np.full((6001, 7003, 3), 240, np.uint8)
    pixels[-301:, -403:] = picture
    tifffile.imwrite(path, pixels, rowsperstrip=6001, resolution=(20_000, 20_000), resolutionunit="centimeter")
    return path


def test_a_viewing_copy_has_the_same_pixels_at_every_level(tmp_path, large, picture):
    assert viewing_copy(large, tmp_path / "copy.tif")
    with open_image(tmp_path / "copy.tif") as copy:
        assert (copy.size, copy.microns_per_pixel) == ((7003, 6001), 0.5)
        assert [level.downsample for level in copy.stored_levels] == [1, 2, 4, 8, 16]
        assert (copy.read(Box(6600, 5700, 7003, 6001)) == picture).all()
        assert (copy.read(Box(1650, 1425, 1750, 1500), 4) == ArrayImage(picture).read(Box(0, 0, 100, 75), 4)).all()
    assert not viewing_copy(tmp_path / "copy.tif", tmp_path / "again.tif")


def test_a_cancelled_viewing_copy_leaves_nothing(tmp_path, large):
    def cancel(_share):
        raise Cancelled

    with pytest.raises(Cancelled):
        viewing_copy(large, tmp_path / "copy.tif", cancel)
    assert not list(tmp_path.iterdir())
