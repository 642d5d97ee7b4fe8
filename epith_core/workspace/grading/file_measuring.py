"""Measuring an image file with a mask file. Nothing is stored."""

from pathlib import Path

from epith_core.grading.measurements import Piece
from epith_core.grading.pipeline import measure
from epith_core.images.reader import open_image
from epith_core.masks.files.classes import ClassRoles
from epith_core.masks.files.opening import read_mask
from epith_core.progress import Progress, unreported
from epith_core.scale import Scale
from epith_core.workspace.images.file_scale import with_estimate
from epith_core.workspace.images.grids import scale_and_grid


def measure_file(
    image: Path, mask: Path, typed: Scale, roles: ClassRoles, progress: Progress = unreported
) -> tuple[list[Piece], Scale]:
    with open_image(image) as source:
        scale, grid = scale_and_grid(source, typed)
        raster = read_mask(mask, grid, roles)
        scale = with_estimate(scale, source)
        return measure(source, raster, grid.downsample, scale.working_microns_per_pixel, progress), scale
