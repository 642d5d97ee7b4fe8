"""Measuring an image that is held in memory or in a file."""

from pathlib import Path

import pandas as pd

from epith_core.api.inputs import ImageLike, held, opened
from epith_core.api.result import MaskLike, Result, raster_or_path, segmented
from epith_core.errors import InputError
from epith_core.grading.pipeline import measure
from epith_core.grading.table import COLUMNS, rows
from epith_core.masks.files.opening import read_mask
from epith_core.scale import SCALE_COLUMNS, Scale, scale_cells
from epith_core.workspace.images.file_scale import with_estimate
from epith_core.workspace.images.grids import scale_and_grid


def measurements(image: ImageLike | Result, mask: MaskLike | None, microns_per_pixel: float | None) -> pd.DataFrame:
    if mask is None:
        image = mask = image if isinstance(image, Result) else segmented(image, microns_per_pixel)
    result = next((each for each in (image, mask) if isinstance(each, Result)), None)
    source, outline = image.source if isinstance(image, Result) else held(image), raster_or_path(mask)
    with opened(source) as pixels:
        if result and result.size == pixels.size:
            scale, grid = result.scale.overridden_by(Scale(microns_per_pixel)), result.grid
        else:
            scale, grid = scale_and_grid(pixels, Scale(microns_per_pixel))
        scale = scale if scale.is_stated else with_estimate(scale, pixels)
        raster = read_mask(outline, grid) if isinstance(outline, Path) else outline
        if raster.size != grid.size:
            raise InputError("The mask is {} × {} px, but the image needs {} × {}.".format(*raster.size, *grid.size))
        pieces = measure(pixels, raster, grid.downsample, scale.working_microns_per_pixel)
    name = source.name if isinstance(source, Path) else ""
    lines = [[*row.values(), *scale_cells(scale)] for row in rows(name, pieces, scale.microns_per_pixel)]
    table = pd.DataFrame(lines, columns=[*COLUMNS, *SCALE_COLUMNS])
    return table.astype(dict.fromkeys(table.columns[table.isna().all()], float))
