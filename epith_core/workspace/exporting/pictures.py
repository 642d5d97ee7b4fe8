"""An image's own files: its mask, or its overlay picture."""

from collections.abc import Iterator

import cv2
import numpy as np

from epith_core.geometry import Box
from epith_core.masks.chunkwise import resampled
from epith_core.masks.files.overlay import draw_overlay
from epith_core.masks.files.png import picture_png
from epith_core.masks.files.writing import MaskFormat, OutputFile, mask_files, mask_name
from epith_core.workspace.exporting.chosen_masks import ChosenMasks
from epith_core.workspace.exporting.selection import Chosen
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.grids import mask_grid
from epith_core.workspace.images.originals import exchange_grid, open_own_source

OVERLAY_SIDES_PX = (900, 3000)
"""The longer side is enlarged, or reduced, to lie between these."""


def masks_of(
    workspace: Workspace, masks: ChosenMasks, chosen: Chosen, mask_format: MaskFormat | None
) -> Iterator[OutputFile]:
    image = chosen.image
    is_png = mask_name(chosen.stem, image.size, mask_format).endswith(".png")
    grid = mask_grid(image) if is_png else exchange_grid(workspace, image)
    for mask in masks.of(chosen):
        if mask is not None:
            yield from mask_files(chosen.stem, mask, grid, mask_format, truth=chosen.with_truth)


def overlay_of(workspace: Workspace, masks: ChosenMasks, chosen: Chosen) -> OutputFile:
    image = chosen.image
    shortest, longest = OVERLAY_SIDES_PX
    reduction, enlargement = max(1.0, max(image.size) / longest), -(-shortest // max(image.size))
    with open_own_source(workspace, image) as source:
        tissue = source.read(image.size.reduced(reduction).box, reduction)
    tissue = np.asarray(
        cv2.resize(tissue, None, fx=enlargement, fy=enlargement, interpolation=cv2.INTER_CUBIC), np.uint8
    )
    box, downsample = Box(0, 0, tissue.shape[1], tissue.shape[0]), reduction / enlargement
    prediction, truth = (
        None if mask is None else resampled(mask, box, downsample / image.mask_downsample) for mask in masks.of(chosen)
    )
    microns = image.microns_per_pixel
    picture = draw_overlay(tissue, prediction, truth, downsample * (microns or 1), "µm" if microns else "px")
    return OutputFile(f"{chosen.stem}_overlay.png", [picture_png(picture)])
