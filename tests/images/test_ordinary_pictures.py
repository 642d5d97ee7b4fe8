"""The files that labs bring, and the picture that each must show."""

import zlib

import numpy as np
import pytest
import pyvips
import tifffile
from PIL import Image, ImageOps

from epith_core.images.reader import IMAGE_SUFFIXES, check_pixels, open_image


def pixels_of(path):
    with open_image(path) as image:
        check_pixels(image)
        return image.read(image.size.box)


def scale_of(path):
    with open_image(path) as image:
        return image.microns_per_pixel


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second)


def pillow(kind, **options):
    return lambda path, pixels: Image.fromarray(pixels).save(path, kind, **options)


def tiff(**options):
    return lambda path, pixels: tifffile.imwrite(path, pixels, **{"photometric": "rgb", **options})


def planar(**options):
    return lambda path, pixels: tiff(planarconfig="separate", **options)(path, np.moveaxis(pixels, 2, 0))


def vips_png(path, pixels):
    pyvips.Image.new_from_array(pixels).copy(interpretation="rgb16" if pixels.ndim == 3 else "grey16").pngsave(
        path, bitdepth=16
    )


LOSSLESS = {
    "png": pillow("PNG"),
    "interlaced png": lambda path, pixels: pyvips.Image.new_from_array(pixels).pngsave(path, interlace=True),
    "bmp": pillow("BMP"),
    "webp": pillow("WEBP", lossless=True, method=0),
    "one strip": tiff(),
    "striped": tiff(rowsperstrip=7),
    "tiled": tiff(tile=(64, 48)),
    "lzw": tiff(compression="lzw", predictor=True, rowsperstrip=16),
    "deflate": tiff(compression="zlib", tile=(128, 128)),
    "zstd": tiff(compression="zstd"),
    "jpeg 2000": tiff(compression="jpeg2000", tile=(256, 256)),
    "big-endian bigtiff": tiff(bigtiff=True, byteorder=">"),
    "planar strips": planar(rowsperstrip=16),
    "planar tiles": planar(tile=(64, 64)),
    "libtiff lzw": pillow("TIFF", compression="tiff_lzw"),
}
LOSSY = {
    "jpeg": pillow("JPEG", quality=98),
    "progressive jpeg": pillow("JPEG", quality=98, progressive=True),
    "jpeg tiles": tiff(compression="jpeg", tile=(64, 64)),
    "libtiff jpeg strips": pillow("TIFF", compression="jpeg", quality=98),
}


@pytest.mark.parametrize("kind", [*LOSSLESS, *LOSSY])
def test_every_format_gives_the_same_pixels_whatever_its_extension(tmp_path, picture, kind):
    (LOSSLESS | LOSSY)[kind](tmp_path / "wrong.svs", picture)
    assert difference(pixels_of(tmp_path / "wrong.svs"), picture).mean() <= (2 if kind in LOSSY else 0)


@pytest.mark.parametrize("name", ["a b é 宮頸 [x=1].JPEG", "x.TIF", "=SUM(1).png"])
def test_odd_names_open(tmp_path, picture, name):
    Image.fromarray(picture).save(tmp_path / name)
    assert (tmp_path / name).suffix.lower() in IMAGE_SUFFIXES
    assert difference(pixels_of(tmp_path / name), picture).mean() < 4


@pytest.mark.parametrize("write", [vips_png, tiff(rowsperstrip=8), tiff(tile=(32, 32))])
@pytest.mark.parametrize("white", [255, 1023, 4080, 4095, 65535])
def test_deep_samples_show_as_their_8_bit_picture(tmp_path, picture, write, white):
    write(tmp_path / "deep", np.round(picture * (white / 255)).astype(np.uint16))
    assert difference(pixels_of(tmp_path / "deep"), picture).max() == 0


@pytest.mark.parametrize("write", [vips_png, tiff(rowsperstrip=8), tiff(tile=(32, 32))])
@pytest.mark.parametrize(
    ("place", "colour"),
    [
        (np.s_[280:290, 100:300], 65535),
        (np.s_[100:], 65535),
        (np.s_[280:290, 100:300], (65280, 32768, 0)),
        (np.s_[::37, ::41], 20000),
    ],
    ids=["white bar", "white border", "orange bar", "hot pixels"],
)
def test_bright_marks_do_not_darken_a_12_bit_picture(tmp_path, picture, write, place, colour):
    samples, unmarked = picture.astype(np.uint16) * 16, np.ones(picture.shape, bool)
    samples[place], unmarked[place] = colour, False
    write(tmp_path / "deep", samples)
    shown = pixels_of(tmp_path / "deep")
    assert np.array_equal(shown[unmarked], picture[unmarked])
    assert (shown[place][..., 0] == 255).all()


@pytest.mark.parametrize("write", [vips_png, tiff()])
def test_a_16_bit_picture_of_mostly_saturated_glass_keeps_its_tissue(tmp_path, picture, write):
    shown = np.full_like(picture, 255)
    shown[:30, :30] = picture[:30, :30]
    write(tmp_path / "deep", shown.astype(np.uint16) * 257)
    assert np.array_equal(pixels_of(tmp_path / "deep"), shown)


@pytest.mark.parametrize(("white", "bar"), [(1, 255), (255, 65535), (4095, 65535)])
def test_a_bar_does_not_darken_a_picture_of_floats(tmp_path, picture, white, bar):
    samples = (picture * (white / 255)).astype(np.float32)
    samples[290:, 100:300] = bar
    tiff()(tmp_path / "float", samples)
    assert np.array_equal(pixels_of(tmp_path / "float")[:290], picture[:290])


def test_stray_bytes_in_a_jpeg_do_no_harm(tmp_path, picture):
    LOSSY["jpeg"](tmp_path / "a.jpg", picture)
    content = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(content.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1))
    assert difference(pixels_of(tmp_path / "a.jpg"), picture).mean() < 2


def test_floats_show_as_their_8_bit_picture(tmp_path, picture):
    tiff()(tmp_path / "float", (picture / 255).astype(np.float32))
    assert difference(pixels_of(tmp_path / "float"), picture).max() == 0


@pytest.mark.parametrize(
    ("mode", "kind"),
    [*((mode, kind) for mode in "LP1" for kind in ("PNG", "TIFF", "BMP")), ("CMYK", "TIFF"), ("CMYK", "JPEG")],
)
def test_other_colour_modes_show_as_rgb(tmp_path, picture, mode, kind):
    stored = Image.fromarray(picture).convert(mode)
    stored.save(tmp_path / "picture", kind, **({"quality": 98} if kind == "JPEG" else {}))
    error = difference(pixels_of(tmp_path / "picture"), np.asarray(stored.convert("RGB")))
    assert error.mean() <= (2 if kind == "JPEG" else 0)


def test_12_bit_grey_and_inverted_grey_keep_their_shades(tmp_path, picture):
    grey = picture[..., 1]
    vips_png(tmp_path / "deep.png", grey.astype(np.uint16) * 16)
    tifffile.imwrite(tmp_path / "inverted.tif", 255 - grey, photometric="miniswhite")
    for name in ("deep.png", "inverted.tif"):
        assert difference(pixels_of(tmp_path / name), np.dstack([grey] * 3)).max() == 0


@pytest.mark.parametrize(
    "write", [pillow("PNG"), pillow("WEBP", lossless=True, method=0), tiff(tile=(64, 64), extrasamples=["unassalpha"])]
)
def test_transparent_black_is_white(tmp_path, picture, write):
    rgba = np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8)])
    rgba[:100] = 0
    write(tmp_path / "holed", rgba)
    shown = pixels_of(tmp_path / "holed")
    assert (shown[:100] == 255).all()
    assert (shown[100:] == picture[100:]).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("kind", "width"), [("JPEG", 403), ("JPEG", 301), ("PNG", 403), ("TIFF", 403)])
def test_a_turned_picture_is_shown_upright(tmp_path, picture, kind, width, orientation):
    stored = Image.fromarray(picture[:, :width])
    stored.getexif()[0x0112] = orientation
    stored.save(tmp_path / "turned", kind, exif=stored.getexif())
    assert difference(pixels_of(tmp_path / "turned"), np.asarray(ImageOps.exif_transpose(stored))).mean() < 4


def write_ome(path, picture, channels=None, **metadata):
    def arranged(pixels):
        return np.stack([pixels[..., "RGB".index(name[0])] for name in channels]) if channels else pixels

    options = {"tile": (64, 64), "photometric": "minisblack" if channels else "rgb"}
    metadata |= {"axes": "CYX", "Channel": {"Name": channels}} if channels else {"axes": "YXS"}
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(np.zeros((500, 500, 3), np.uint8), metadata={"Name": "label image"})
        file.write(arranged(picture), subifds=1, metadata=metadata, **options)
        file.write(arranged(picture[::2, ::2]), subfiletype=1, **options)


@pytest.mark.parametrize("channels", [None, ["Red", "Green", "Blue"], ["Blue", "Green", "Red"]])
def test_an_ome_pyramid_has_its_colour_levels_and_scale_but_not_its_label(tmp_path, picture, channels):
    write_ome(tmp_path / "a.ome.tif", picture, channels, PhysicalSizeX=250, PhysicalSizeXUnit="nm")
    assert (pixels_of(tmp_path / "a.ome.tif") == picture).all()
    with open_image(tmp_path / "a.ome.tif") as image:
        assert image.microns_per_pixel == pytest.approx(0.25)
        assert (image.read(image.size.reduced(2).box, 2) == picture[::2, ::2]).all()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP"])
@pytest.mark.parametrize(
    "options", [{}, {"dpi": (72, 72)}, {"dpi": (96, 96)}, {"dpi": (300, 300)}, {"dpi": (2400, 2400)}]
)
def test_a_printing_resolution_is_no_scale(tmp_path, picture, kind, options):
    pillow(kind, **options)(tmp_path / "picture", picture)
    assert scale_of(tmp_path / "picture") is None


@pytest.mark.parametrize(
    "write",
    [
        pillow("PNG", dpi=(50_800, 50_800)),
        tiff(resolution=(20_000, 20_000), resolutionunit="centimeter"),
        tiff(imagej=True, resolution=(2, 2), metadata={"unit": "um"}),
        tiff(imagej=True, resolution=(2, 2), metadata={"unit": "micrometer"}),
        tiff(ome=True, metadata={"PhysicalSizeX": 5e-7, "PhysicalSizeXUnit": "m"}),
    ],
)
def test_a_microscope_resolution_is_the_scale(tmp_path, picture, write):
    write(tmp_path / "picture", picture)
    assert scale_of(tmp_path / "picture") == pytest.approx(0.5)


def test_a_resolution_without_a_unit_is_no_scale(tmp_path, picture):
    pillow("PNG", dpi=(50_800, 50_800))(tmp_path / "picture", picture)
    content = bytearray((tmp_path / "picture").read_bytes())
    start = content.index(b"pHYs")
    content[start + 4 : start + 13] = (72).to_bytes(4) * 2 + b"\0"
    content[start + 13 : start + 17] = zlib.crc32(content[start : start + 13]).to_bytes(4)
    (tmp_path / "picture").write_bytes(content)
    assert scale_of(tmp_path / "picture") is None


def test_microns_are_kept_beside_a_magnification_that_disagrees(tmp_path, picture):
    description = "Aperio Image Library v12\n403x301|AppMag = 20|MPP = 0.234"
    tiff(tile=(64, 64), description=description, metadata=None)(tmp_path / "a.svs", picture)
    with open_image(tmp_path / "a.svs") as image:
        assert (image.microns_per_pixel, image.magnification) == (0.234, 20)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
@pytest.mark.parametrize("shape", [(1, 1), (5000, 37)])
def test_tiny_and_narrow_pictures_read_at_any_scale(tmp_path, kind, shape):
    pillow(kind)(tmp_path / "picture", np.full((*shape, 3), 100, np.uint8))
    with open_image(tmp_path / "picture") as image:
        for downsample in (0.5, 1, 3.3, 64):
            assert (image.read(image.size.reduced(downsample).box, downsample) == 100).all()
