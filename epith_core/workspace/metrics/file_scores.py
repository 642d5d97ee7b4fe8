"""Scores one mask file against another. Nothing is stored."""

from pathlib import Path

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.limits import MAX_PIXELS
from epith_core.masks.files.classes import BLACK, WHITE, ClassRoles, Role
from epith_core.masks.files.contents import MaskFile
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import draw_checked, flagged, open_mask
from epith_core.masks.labelled import squamous_only
from epith_core.masks.mask import IGNORED
from epith_core.masks.metrics import boundary_distances, confusion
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
    """The metrics, the counts of mask pixels behind them, and the boundary distances in image pixels."""
    files = [open_mask(path) for path in (predicted, truth, ignore) if path]
    grid = _grid_of_image(image) if image else _grid_of_masks(files)
    roles = roles.completed(file.classes for file in files[:2])
    # White in a black and white prediction is epithelium, whatever it means among the truth's classes.
    is_plain = set(files[0].classes) <= {BLACK, WHITE}
    marked, _ = draw_checked(files[0], grid, ClassRoles({WHITE: Role.EPITHELIUM}) if is_plain else roles, True)
    true, _ = draw_checked(files[1], grid, roles, complete)
    if ignore:
        true = flagged(true, files[2], grid, IGNORED)
    if squamous:
        marked, true = squamous_only(marked), squamous_only(true)
    counts, distances = confusion(marked, true), boundary_distances(marked, true)
    figures = counts.scores() | counts._asdict()
    if not image and not any(file.is_picture for file in files):
        figures |= dict.fromkeys(_NEED_THE_IMAGE_SIZE)
    return figures | {
        "mean_distance_px": distances.mean_px * grid.downsample if distances else None,
        "hausdorff95_px": distances.hausdorff95_px * grid.downsample if distances else None,
    }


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
