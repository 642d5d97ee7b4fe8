"""What an import would do, found without storing anything."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from epith_core.failures import noting_failure
from epith_core.images.reader import open_image
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import is_outlines, open_mask
from epith_core.progress import Progress, unreported
from epith_core.scale import Scale, describe_scale, is_slide
from epith_core.workspace.images.grids import mask_grid, scale_and_grid
from epith_core.workspace.importing.finding import FileKind
from epith_core.workspace.importing.pairing import Pairing, Plan


@dataclass
class ImportPreview:
    pairings: list[Pairing]
    """The pairings whose image opens."""
    failures: list[str]
    notices: list[str]
    classes: list[tuple[str, ...]] = field(default_factory=list)
    """The classes of each mask that can be used."""
    has_only_images: bool = True
    has_outlines: bool = False
    has_slide_outlines: bool = False
    slides_without_scale: list[str] = field(default_factory=list)
    """Each one's name, with the scale that it would be taken to have."""

    def is_plain(self, scale: Scale) -> bool:
        """Only images came, so there is nothing to check or decide. Any that do not open are reported as usual."""
        needs_scale = bool(self.slides_without_scale) and not scale.is_stated
        return bool(self.pairings) and self.has_only_images and not needs_scale

    @property
    def files_by_class(self) -> Counter[str]:
        return Counter(name for classes in self.classes for name in classes)


def preview_import(plan: Plan, progress: Progress = unreported) -> ImportPreview:
    """Work out what an import would do. It reads every mask, but of most images only the header."""
    preview = ImportPreview([], list(plan.failures), list(plan.notices))
    preview.has_only_images = not (plan.failures or plan.notices or any(each.has_additions for each in plan.pairings))
    for done, pairing in enumerate(plan.pairings):
        progress(done / len(plan.pairings))
        with noting_failure(preview.failures, pairing.name):
            grid = _grid(pairing, preview)
            preview.pairings.append(Pairing(pairing.source, details=pairing.details))
            _check_masks(pairing, grid, preview)
            preview.pairings[-1] = pairing
    return preview


def _grid(pairing: Pairing, preview: ImportPreview) -> MaskGrid:
    if not isinstance(pairing.source, Path):
        return mask_grid(pairing.source)
    with open_image(pairing.source) as image:
        scale, grid = scale_and_grid(image, Scale(pairing.details.microns_per_pixel))
    if is_slide(grid.image_size) and not scale.is_stated:
        preview.slides_without_scale.append(f"{pairing.name} ({describe_scale(scale)})")
    return grid


def _check_masks(pairing: Pairing, grid: MaskGrid, preview: ImportPreview) -> None:
    files = {kind: open_mask(path) for kind, path in pairing.masks.items()}
    preview.notices += [notice for file in files.values() for notice in file.check(grid)]
    if files:
        preview.classes.append(files[FileKind.MASK].classes)
        if is_outlines(pairing.masks[FileKind.MASK]):
            preview.has_outlines = True
            preview.has_slide_outlines |= is_slide(grid.image_size)
