from pathlib import Path

import numpy as np
import pytest
import tifffile

from epith_core.errors import InputError
from epith_core.images.reader import open_image, several_scenes
from tests.samples import tissue

SMALL, LARGE = tissue(60, 50, 1)[0], tissue(90, 70, 2)[0]


def pixels_of(path, scene=None):
    with open_image(path, scene=scene) as image:
        return image.read(image.size.box)


def write_tiff(path, pictures, names=("a", "b", "c")):
    with tifffile.TiffWriter(path) as file:
        for picture, name in zip(pictures, names, strict=False):
            file.write(picture, photometric="rgb", metadata={"Name": name} if ".ome" in path.name else None)
    return path


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif"])
@pytest.mark.parametrize("pictures", [[SMALL, LARGE], [LARGE, LARGE[::-1]]])
def test_every_scene_of_a_tiff_can_be_read_and_the_largest_is_the_default(tmp_path, name, pictures):
    path = write_tiff(tmp_path / name, pictures)
    assert [scene.number for scene in several_scenes(path)] == [1, 2]
    assert all(np.array_equal(pixels_of(path, number), picture) for number, picture in enumerate(pictures, 1))
    assert np.array_equal(pixels_of(path), LARGE)


def test_labels_reduced_copies_and_focal_planes_are_not_scenes(tmp_path):
    tifffile.imwrite(tmp_path / "z.ome.tif", np.stack([LARGE, LARGE]), photometric="rgb", metadata={"axes": "ZYXS"})
    write_tiff(tmp_path / "a.ome.tif", [LARGE, LARGE[::2, ::2], SMALL], ["scan", "scan #2", "label image"])
    assert several_scenes(tmp_path / "z.ome.tif") == several_scenes(tmp_path / "a.ome.tif") == []


def test_a_cameras_czi_opens_with_its_scenes_and_scale(tmp_path):
    """Zeiss's own library wrote the file: two scenes of colour ramps, each with a second, darker focal plane."""
    path = Path(__file__).with_name("camera.czi")
    for scene, (width, height) in {1: (20, 10), None: (30, 24)}.items():
        rows, columns = np.indices((height, width))
        assert np.array_equal(pixels_of(path, scene), np.dstack([4 * columns, 4 * rows, np.full_like(rows, width)]))
    with open_image(path) as image:
        assert (image.microns_per_pixel, len(several_scenes(path))) == (0.5, 2)
    (tmp_path / "cut.czi").write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cut\.czi is damaged"):
        pixels_of(tmp_path / "cut.czi")


def test_a_phones_heic_is_shown_upright():
    """The file stores 96 × 64 px of pink with a purple square at the top left, and asks for a quarter turn."""
    expected = np.full((96, 64, 3), (230, 160, 200))
    expected[:32, 32:] = 80, 40, 130
    assert np.abs(pixels_of(Path(__file__).with_name("turned.heic")) - expected).mean() < 4
