import imagecodecs
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner

from epith_core.cli import epith as root_command
from epith_core.workspace.library import list_images
from epith_core.workspace.truth import truth_mask


@pytest.fixture
def epith(workspace):
    """Runs a command on the test's workspace, and returns what it printed."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(root_command, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def stored(workspace):
    """The workspace's images, in the order of their import."""
    return lambda: [row.image for row in list_images(workspace)]


@pytest.fixture
def truths(workspace, stored):
    """Their truths as arrays, by name."""
    return lambda: {image.name: mask.read() for image in stored() if (mask := truth_mask(workspace, image))}


@pytest.fixture(scope="session")
def slide(tmp_path_factory):
    """A plain pink slide of 12,288 × 8,192 px at 0.25 µm/px, so its mask is 3,072 × 2,048."""
    path = tmp_path_factory.mktemp("slides") / "slide.tiff"
    tile = imagecodecs.jpeg8_encode(np.full((512, 512, 3), (230, 160, 200), np.uint8))
    with tifffile.TiffWriter(path) as writer:
        for step in (1, 8):
            writer.write(
                iter([tile] * (24 * 16 // step**2)),
                shape=(8192 // step, 12288 // step, 3),
                dtype="uint8",
                tile=(512, 512),
                compression="jpeg",
                subfiletype=int(step > 1),
                resolution=(40_000 / step,) * 2,
                resolutionunit="centimeter",
                metadata=None,
            )
    return path
