import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFilter

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.files import class_pixels
from epith_core.masks.files.classes import ClassRoles, PaletteIndex, Role
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import open_mask, read_mask
from epith_core.masks.mask import IGNORED

ROWS, COLUMNS = np.mgrid[:90, :120]
SHAPE = np.hypot(ROWS - 40, COLUMNS - 50) < 30
GRID = MaskGrid(Size(120, 90))


def coloured(inside, outside=0, dtype=np.uint8):
    return np.array(np.broadcast_arrays(outside, inside), dtype)[SHAPE.astype(int)]


def grey(inside=255):
    return Image.fromarray(coloured(inside))


def palette(indices, *colours):
    image = Image.fromarray(indices.astype(np.uint8)).convert("P")
    image.putpalette([level for colour in colours for level in colour])
    return image


def soft_rim():
    pixels = coloured(255)
    pixels[cv2.dilate(pixels, np.ones((3, 3))) > pixels] = 90
    return Image.fromarray(pixels)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = grey().transpose(Image.Transpose.ROTATE_90)
    image.info["exif"] = exif.tobytes()
    return image


SAME_MASK = {
    "0-1.png": lambda: grey(1),
    "0-255.png": grey,
    "1-bit.png": lambda: Image.fromarray(SHAPE),
    "1-bit.tif": lambda: Image.fromarray(SHAPE),
    "1-bit.bmp": lambda: Image.fromarray(SHAPE),
    "16-bit-0-1.png": lambda: Image.fromarray(coloured(1, dtype=np.uint16)),
    "16-bit-white.tif": lambda: Image.fromarray(coloured(65535, dtype=np.uint16)),
    "32-bit.tif": lambda: Image.fromarray(coloured(1, dtype=np.int32)),
    "float.tif": lambda: Image.fromarray(coloured(1, dtype=np.float32)),
    "rgb.png": lambda: grey().convert("RGB"),
    "rgb-0-1.png": lambda: grey(1).convert("RGB"),
    "rgb.bmp": lambda: grey().convert("RGB"),
    "grey.bmp": grey,
    "rgba.png": lambda: grey().convert("RGBA"),
    "grey-alpha.png": lambda: grey().convert("LA"),
    "white-on-transparent.png": lambda: Image.fromarray(coloured((255, 255, 255, 255), (255, 255, 255, 0))),
    "black-on-transparent.png": lambda: Image.fromarray(coloured((0, 0, 0, 255))),
    "red.png": lambda: Image.fromarray(coloured((255, 0, 0))),
    "ringing.jpg": grey,
    "ringing-rgb.jpg": lambda: grey().convert("RGB"),
    "soft-rim.png": soft_rim,
    "253.png": lambda: grey(253),
    "253-and-255.png": lambda: Image.fromarray(coloured(253) + (SHAPE & (ROWS > 40)) * np.uint8(2)),
    "nearly-black.png": lambda: palette(SHAPE, (0, 0, 0), (1, 1, 1)),
    "nearly-black-on-white.png": lambda: palette(SHAPE, (255, 255, 255), (20, 0, 0)),
    "white-first.png": lambda: palette(~SHAPE, (255, 255, 255), (0, 0, 0)),
    "imagej.png": lambda: palette(coloured(255), *((255 - level,) * 3 for level in range(256))),
    "red-first.png": lambda: palette(~SHAPE, (200, 0, 0), (0, 0, 0)),
    "exif-6.png": turned,
}


@pytest.mark.parametrize("name", SAME_MASK)
def test_every_way_of_saving_a_mask_gives_the_same_mask(tmp_path, name):
    image = SAME_MASK[name]()
    image.save(tmp_path / name, exif=image.info.get("exif", b""))
    assert np.array_equal(read_mask(tmp_path / name, GRID).read(), SHAPE)


@pytest.mark.parametrize(
    ("name", "radius", "quality"), [("a.png", 1, 0), ("a.png", 5, 0), ("a.jpg", 0, 20), ("a.jpg", 2, 60)]
)
def test_a_blurred_or_badly_compressed_edge_is_cut_half_way(tmp_path, name, radius, quality):
    grey().filter(ImageFilter.GaussianBlur(radius)).save(tmp_path / name, quality=quality)
    halfway = np.asarray(Image.open(tmp_path / name)) >= 128
    assert np.array_equal(read_mask(tmp_path / name, GRID).read(), halfway)


INVERTED_GREYS = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
WHITE_AND_RED = np.pad(np.array([[65535, 51400], [65535, 0], [65535, 0]], np.uint16), ((0, 0), (0, 254)))


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (SHAPE, {}),
        (coloured(255), {"photometric": "miniswhite"}),
        (coloured(255), {"photometric": "palette", "colormap": INVERTED_GREYS}),
        (coloured(1), {"photometric": "palette", "colormap": WHITE_AND_RED}),
        *((SHAPE.astype(kind), {"compression": "zlib"}) for kind in ("int64", "uint64", "float64")),
    ],
)
def test_a_tiffs_stored_values_decide_however_they_are_shown(tmp_path, values, options):
    tifffile.imwrite(tmp_path / "a.tif", values, **options)
    assert np.array_equal(read_mask(tmp_path / "a.tif", GRID).read(), SHAPE)


@pytest.mark.parametrize("size", [(239, 179), (481, 363), (359, 271)])
def test_a_reduction_may_be_rounded_either_way(tmp_path, size):
    grey().save(tmp_path / "a.png")
    assert read_mask(tmp_path / "a.png", MaskGrid(Size(*size))).read().mean() == pytest.approx(SHAPE.mean(), abs=0.01)


def test_a_palettes_index_does_not_compete_with_a_grey_value():
    roles = ClassRoles().completed([["0", "1"], [PaletteIndex(0), PaletteIndex(15)]])
    assert {roles.of(name) for name in ("1", "15")} == {Role.EPITHELIUM}


def test_a_probability_picture_is_cut_at_one_half(tmp_path):
    soft = cv2.GaussianBlur(SHAPE.astype(np.float32), (0, 0), 2)
    tifffile.imwrite(tmp_path / "a.tif", soft)
    assert np.array_equal(read_mask(tmp_path / "a.tif", GRID).read(), soft >= 0.5)


def test_a_thin_line_in_a_jpeg_is_kept(tmp_path):
    Image.fromarray((ROWS == 20) * np.uint8(255)).save(tmp_path / "a.jpg")
    assert np.array_equal(read_mask(tmp_path / "a.jpg", GRID).read(), ROWS == 20)


@pytest.mark.parametrize(
    ("name", "values", "chosen"),
    [
        ("a.png", [0, 1, 2], "2"),
        ("a.png", [0, 255, 1], "1"),
        ("a.png", [0, 255, 128], "128"),
        ("a.png", [(0, 0, 0), (0, 0, 255), (255, 0, 0)], "#FF0000"),
        ("a.png", [(255, 255, 255), (255, 255, 255), (200, 0, 0)], "#c80000"),
        ("a.jpg", [0, 255, 128], "128"),
    ],
)
def test_of_several_classes_the_user_says_which_is_epithelium(tmp_path, name, values, chosen):
    labels = (COLUMNS >= 40).astype(int) + (COLUMNS >= 80)
    Image.fromarray(np.array(values, np.uint8)[labels]).save(tmp_path / name)
    with pytest.raises(InputError, match=rf"(?i){name}.*which class is epithelium.*{chosen}"):
        read_mask(tmp_path / name, GRID)
    assert np.array_equal(read_mask(tmp_path / name, GRID, ClassRoles({chosen: Role.EPITHELIUM})).read(), labels == 2)


def test_a_class_one_pixel_wide_is_still_a_class_and_can_be_ignored(tmp_path):
    Image.fromarray(np.where(ROWS == 2, 1, coloured(2)).astype(np.uint8)).save(tmp_path / "a.png")
    mask = read_mask(tmp_path / "a.png", GRID, ClassRoles({"1": Role.IGNORED}))
    assert np.array_equal(mask.read(), SHAPE + (ROWS == 2) * IGNORED)


@pytest.mark.parametrize(
    ("files", "chosen", "epithelium", "undecided"),
    [
        ("0 1 / 0 255 / 0 / 0 #ff0000 / Tumor Ignore*", "", "1 255 #ff0000 Tumor", ""),
        ("0 1 / 0 2 / 0 255", "", "255", "1 2"),
        ("0 1 255 / 0 255", "", "", "1 255"),
        ("Tumor / Duct", "", "", "Tumor Duct"),
        ("Stroma", "", "", "Stroma"),
        ("0 1 / Unclassified / Duct", "", "1 Unclassified Duct", ""),
        ("Epithelium Tumor", "", "", "Epithelium Tumor"),
        ("0 1 / 0 2 / 0 255", "2", "2 255", ""),
        ("0 1 255 / 0 255", "1", "1", ""),
        ("Tumor Stroma / Duct / 0 1", "tumor", "Tumor 1", ""),
        ("Tumor Stroma / 0 1 2", "Tumor", "Tumor", "1 2"),
        ("Normal CIN1 Stroma Epithelium / CIN3 / 0 255", "", "Normal CIN1 CIN3 Epithelium 255", ""),
        ("CIN1 Unclassified / Tumor", "", "CIN1", "Tumor Unclassified"),
        ("Normal CIN1 Tumor Vessel", "Tumor", "Normal CIN1 Tumor", ""),
        ("Normal Tumor / Gland", "Tumor", "Tumor", ""),
        ("0 1 2 3 / 0 1 Ignore*", "*", "1 2 3", ""),
    ],
)
def test_the_whole_batch_decides_what_its_classes_mean(files, chosen, epithelium, undecided):
    names = set(files.split()) - {"/"}
    given = ClassRoles(dict.fromkeys(chosen.split(), Role.EPITHELIUM))
    roles = given.completed(classes.split() for classes in files.split("/"))
    assert {name for name in names if roles.of(name) == Role.EPITHELIUM} == set(epithelium.split())
    assert set(roles.undecided(names)) == set(undecided.split())


def test_a_mistyped_class_is_refused_rather_than_giving_empty_truths():
    with pytest.raises(InputError, match=r"No mask has the class tumour\. Their classes are: stroma, tumor"):
        ClassRoles({"Tumour": Role.EPITHELIUM}).completed([["Tumor", "Stroma"]])


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp"])
@pytest.mark.parametrize("level", [0, 255])
def test_a_mask_of_one_colour_is_valid(tmp_path, name, level):
    Image.new("L", GRID.size, level).save(tmp_path / name)
    assert (read_mask(tmp_path / name, GRID).read() == bool(level)).all()


def test_a_mask_of_another_size_is_refused_with_both_sizes(tmp_path):
    grey().save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png is 120 × 90 px, but its image is 121 × 90 px"):
        read_mask(tmp_path / "a.png", MaskGrid(Size(121, 90)))


def test_a_whole_number_reduction_is_enlarged_with_a_notice(tmp_path):
    grey().save(tmp_path / "a.png")
    grid = MaskGrid(Size(960, 720))
    assert open_mask(tmp_path / "a.png").check(grid) == ["a.png is 8 times smaller than its image, and is enlarged."]
    assert np.array_equal(read_mask(tmp_path / "a.png", grid).read(), np.kron(SHAPE, np.ones((8, 8))))


def test_a_large_mask_is_read_in_bands_onto_a_coarser_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(class_pixels, "_KEPT_PIXELS", 1000)
    Image.fromarray(np.kron(coloured(255), np.ones((15, 15), np.uint8))).save(tmp_path / "a.png")
    mask = read_mask(tmp_path / "a.png", MaskGrid(Size(1800, 1350), downsample=3))
    assert np.array_equal(mask.read(), np.kron(SHAPE, np.ones((5, 5))))


def test_a_photograph_is_not_taken_for_a_mask(data):
    for path in sorted((data / "colon-ebhi" / "test" / "images").iterdir())[::60]:
        with pytest.raises(InputError, match="looks like a photograph"):
            open_mask(path)


def test_a_header_past_the_pixel_limit_is_refused_before_decoding(tmp_path):
    grey().save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 900_000, 900_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="over the limit"):
        open_mask(tmp_path / "a.png")
