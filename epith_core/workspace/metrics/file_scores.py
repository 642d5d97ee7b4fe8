"""Scores one mask against another, from files or memory. Nothing is stored."""

from pathlib import Path

import numpy as np

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.limits import MAX_PIXELS
from epith_core.masks.chunkwise import combine
from epith_core.masks.files.classes import BLACK, WHITE, ClassRoles, Role
from epith_core.masks.files.contents import MaskFile
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import draw_checked, flagged, open_mask
from epith_core.masks.labelled import squamous_only
from epith_core.masks.mask import IGNORED, is_epithelium
from epith_core.masks.metrics import boundary_distances, confusion
from epith_core.masks.raster import Raster
from epith_core.workspace.images.grids import scale_and_grid

_NEED_THE_IMAGE_SIZE = ("pixel_accuracy", "mean_iou", "fw_iou", "tn")


def compare_files(
    predicted: Path,
    truth: Path,
    ignore: Path | None,
    image: Path | None,
    roles: ClassRoles,
    *,
    complete: bool,
    squamous: bool = False,
) -> dict[str, float | None]:
    grid = _grid_of_image(image) if image else None
    return compare_masks(predicted, truth, ignore, grid, roles, complete=complete, squamous=squamous)


def compare_masks(
    predicted: Path | Raster,
    truth: Path | Raster,
    ignore: Path | Raster | None,
    grid: MaskGrid | None,
    roles: ClassRoles,
    *,
    complete: bool,
    squamous: bool = False,
) -> dict[str, float | None]:
    """The metrics, the counts of mask pixels behind them, and the boundary distances in image pixels."""
    masks = [open_mask(mask) if isinstance(mask, Path) else mask for mask in (predicted, truth, ignore) if mask]
    files = [mask for mask in masks if not isinstance(mask, Raster)]
    grid = grid or next((MaskGrid(mask.size) for mask in masks if isinstance(mask, Raster)), None)
    has_size = grid is not None or any(file.is_picture for file in files)
    grid = grid or _grid_of_masks(files)
    marked, true = masks[:2]
    roles = roles.completed(mask.classes for mask in (marked, true) if not isinstance(mask, Raster))
    if not isinstance(marked, Raster):
        # White in a black and white prediction is epithelium, whatever it means among the truth's classes.
        is_plain = set(marked.classes) <= {BLACK, WHITE}
        marked, _ = draw_checked(marked, grid, ClassRoles({WHITE: Role.EPITHELIUM}) if is_plain else roles, True)
    if not isinstance(true, Raster):
        true, _ = draw_checked(true, grid, roles, complete)
    for area in masks[2:]:
        true = _ignoring(true, area) if isinstance(area, Raster) else flagged(true, area, grid, IGNORED)
    if squamous:
        marked, true = squamous_only(marked), squamous_only(true)
    counts, distances = confusion(marked, true), boundary_distances(marked, true)
    figures = counts.scores() | counts._asdict()
    if not has_size:
        figures |= dict.fromkeys(_NEED_THE_IMAGE_SIZE)
    return figures | {
        "mean_distance_px": distances.mean_px * grid.downsample if distances else None,
        "hausdorff95_px": distances.hausdorff95_px * grid.downsample if distances else None,
    }


def _ignoring(truth: Raster, area: Raster) -> Raster:
    if area.size != truth.size:
        raise InputError("The area to ignore is {} × {} px, and the truth is {} × {}.".format(*area.size, *truth.size))
    return combine(lambda flags, ignored: flags | is_epithelium(ignored) * np.uint8(IGNORED), truth, area)


def _grid_of_image(path: Path) -> MaskGrid:
    from epith_core.images.reader import open_image

    with open_image(path) as image:
        return scale_and_grid(image)[1]


def _grid_of_masks(files: list[MaskFile]) -> MaskGrid:
    pictures = {file.size: file.name for file in files if file.is_picture}
    if len(pictures) > 1:
        sizes = " and ".join(f"{name} is {size.width} × {size.height} px" for size, name in pictures.items())
        raise InputError(f"{sizes}. They must be one size, or whole-number reductions of an --image.")
    if pictures:
        return MaskGrid(next(iter(pictures)))
    # One pixel to spare keeps the outermost outline off the edge, where it would be no boundary.
    reach = Size(*(max(sides) + 1 for sides in zip(*(file.size for file in files), strict=True)))
    if reach.area > MAX_PIXELS:
        raise InputError(
            f"The outlines span {reach.width} × {reach.height} px, over the limit of {MAX_PIXELS:,} pixels."
        )
    return MaskGrid(reach)
