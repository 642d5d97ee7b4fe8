"""Scoring masks that are held in memory or in files."""

from epith_core.api.result import MaskLike, Result, raster_or_path
from epith_core.masks.files.classes import ClassRoles
from epith_core.scale import Scale
from epith_core.workspace.metrics.file_scores import compare_masks


def scores(
    predicted: MaskLike, truth: MaskLike, ignore: MaskLike | None, microns_per_pixel: float | None
) -> dict[str, float | None]:
    result = next((each for each in (predicted, truth) if isinstance(each, Result)), None)
    masks = raster_or_path(predicted), raster_or_path(truth), None if ignore is None else raster_or_path(ignore)
    figures = compare_masks(*masks, result.grid if result else None, ClassRoles(), complete=True)
    microns = Scale(microns_per_pixel).microns_per_pixel or (result.scale.microns_per_pixel if result else None)
    for name in ("mean_distance", "hausdorff95"):
        pixels = figures[f"{name}_px"]
        figures[f"{name}_um"] = None if pixels is None or microns is None else pixels * microns
    return figures
