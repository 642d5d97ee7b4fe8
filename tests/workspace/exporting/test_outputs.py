"""An output replaces only what Epith itself wrote there."""

import numpy as np
import pytest

from epith_core.errors import Cancelled, ConflictError
from epith_core.masks.files.writing import OutputFile
from epith_core.masks.mask import IGNORED
from epith_core.masks.raster import Raster
from epith_core.workspace.exporting.manifest import MANIFEST_NAME, Holds, Subject, read_manifest
from epith_core.workspace.exporting.output_folder import OutputFolder
from epith_core.workspace.images.library import describe_image
from tests.samples import add_picture, tissue, write_png


def names_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*") if path.name != MANIFEST_NAME)


def test_segment_leaves_a_persons_mask_and_its_own_never_becomes_a_truth_unasked(epith, truths, tmp_path):
    pixels, band = tissue(64, 48)
    picture, mask = write_png(tmp_path / "in" / "a.png", pixels), write_png(tmp_path / "in" / "a_mask.png", band)
    theirs, command = mask.read_bytes(), ["segment", picture, "--out", picture.parent, "--mpp", 1]
    assert "add --replace" in epith(*command, status=1)
    assert mask.read_bytes() == theirs
    epith(*command, "--replace")
    epith(*command)
    assert "a model's prediction that nobody has corrected" in epith("import", picture.parent)
    assert not truths()
    mask.write_bytes(theirs)
    epith(*command, status=1)
    epith("import", picture.parent)
    assert np.array_equal(truths()["a.png"], band)


def test_segment_gives_a_namesake_another_name_and_each_keeps_it(epith, tmp_path):
    first, second = (write_png(tmp_path / str(seed) / "x.png", tissue(40, 30, seed)[0]) for seed in range(2))
    printed = [epith("segment", path, "--out", tmp_path / "out", "--mpp", 1) for path in (first, second, second, first)]
    assert ["x-2_mask.png" in each for each in printed] == [False, True, True, False]
    assert [entry.file for entry in read_manifest(tmp_path / "out")] == ["x_mask.png", "x-2_mask.png"]


@pytest.mark.parametrize("name", ["a_mask.png", "ignore/a_mask.png"])
def test_export_masks_leaves_a_persons_files_and_does_the_rest(workspace, epith, tmp_path, name):
    for seed, each in enumerate("ab"):
        add_picture(workspace, f"{each}.png", width=40, height=30, seed=seed, with_truth=True)
    theirs = write_png(tmp_path / "out" / name, np.ones((30, 40), bool)).read_bytes()
    epith("export", "masks", tmp_path / "out", status=1)
    assert (names_in(tmp_path / "out"), (tmp_path / "out" / name).read_bytes()) == (
        sorted([name, "b_mask.png"]),
        theirs,
    )
    epith("export", "masks", tmp_path / "out", "--replace")
    assert names_in(tmp_path / "out") == ["a_mask.png", "b_mask.png"]


def test_its_own_ignore_file_is_needed_on_import_and_goes_with_the_areas(workspace, epith, tmp_path):
    image, out = add_picture(workspace, "a.png", width=40, height=30), tmp_path / "out"
    describe_image(workspace, image.id, author="a", truth=Raster.from_array(np.tri(30, 40, dtype=np.uint8) * IGNORED))
    epith("export", "masks", out)
    assert "came without its file in ignore/" in epith("import", out / "a_mask.png", "--replace", status=1)
    describe_image(workspace, image.id, author="a", truth=Raster(image.size))
    epith("export", "masks", out)
    assert names_in(out) == [entry.file for entry in read_manifest(out)] == ["a_mask.png"]


@pytest.mark.parametrize(
    "command", [["export", "metrics"], ["export", "measurements"], ["models", "export", "compact"]]
)
def test_a_single_file_replaces_only_its_own_earlier_self(epith, tmp_path, command):
    (file := tmp_path / "labels.csv").write_text("image,case\n")
    with pytest.raises(ConflictError, match="add --replace"):
        epith(*command, file)
    assert file.read_text() == "image,case\n"
    epith(*command, file, "--replace")
    epith(*command, file)
    assert file.read_bytes() != b"image,case\n"


@pytest.mark.parametrize("broken", range(2))
def test_an_interrupted_export_leaves_no_mask_without_its_ignore_file_and_can_be_run_again(tmp_path, broken):
    def cut_short():
        yield b"half"
        raise Cancelled

    def write(*contents):
        files = list(map(OutputFile, ["ignore/a_mask.png", "a_mask.png"], contents, strict=True))
        OutputFolder(tmp_path).write(files, Holds.TRUTH, Subject(stem="a"))

    write([b"old"], [b"old"])
    with pytest.raises(Cancelled):
        write(*(cut_short() if place == broken else [b"new"] for place in range(2)))
    assert names_in(tmp_path) == ["ignore/a_mask.png"]
    write([b"last"], [b"last"])
    assert {(tmp_path / name).read_bytes() for name in names_in(tmp_path)} == {b"last"}
