"""Draws the truth that an import gives an image, and compares it with the one that it has."""

import hashlib
from dataclasses import replace

import numpy as np

from epith_core.errors import InputError
from epith_core.masks.chunkwise import combine, has_flags
from epith_core.masks.files.classes import BLACK, WHITE, ClassRoles, Role, listed
from epith_core.masks.files.contents import MaskFile
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import draw_checked, flagged
from epith_core.masks.mask import (
    EPITHELIUM,
    IGNORED,
    LABEL,
    UNKNOWN,
    UNREVIEWED,
    count_differences,
    count_flags,
    is_epithelium,
)
from epith_core.masks.raster import Raster
from epith_core.store.tables import Image
from epith_core.workspace.exporting.manifest import Holds
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.originals import exchange_grid
from epith_core.workspace.importing.finding import FileKind
from epith_core.workspace.importing.mask_pairing import MaskSource
from epith_core.workspace.importing.plan import Aspect, Change, Plan, Verdict
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.readings.truth import get_version, truth_mask


class TruthPlanner:
    """The whole batch decides what its classes mean, so it is given every mask at the start."""

    def __init__(self, workspace: Workspace, request: ImportRequest, plan: Plan, masks: list[MaskSource]) -> None:
        self._workspace, self._request = workspace, request
        self._remarks, self._questions = plan.remarks, plan.questions
        self._questions.classes = [mask.classes for mask in masks if mask.found.kind == FileKind.MASK]
        self._roles: ClassRoles = request.roles.completed(set(self._questions.classes))
        met = {name for classes in self._questions.classes for name in classes}
        assumed = set(request.roles.undecided(met)) - {BLACK, WHITE, "1"}
        if taken := [name for name in assumed if self._roles.of(name) == Role.EPITHELIUM]:
            self._remarks.notices.append(f"Taken as epithelium: {listed(taken)}.")
        if read := [f"{name} as {label}" for name in met if (label := self._roles.label_of(name)) not in (None, name)]:
            self._remarks.notices.append(f"Labels: {listed(read)}.")

    def change_for(self, image: Image, sources: list[MaskSource]) -> Change:
        """Raises `InputError` if the masks cannot be used."""
        grid, names = exchange_grid(self._workspace, image), " + ".join(source.label for source in sources)
        masks = [source for source in sources if source.found.kind == FileKind.MASK]
        unknown = [source for source in sources if source.found.kind != FileKind.MASK]
        truth, *rivals = (self._drawn(mask, unknown, image, grid) for mask in masks)
        if any(count_differences(truth, rival) for rival in rivals):
            raise InputError(
                f"{image.name} has several masks that differ ({listed([m.label for m in masks])}). Keep one."
            )
        stored = truth_mask(self._workspace, image)
        if stored is None:
            return Change(image, Aspect.TRUTH, Verdict.ADDED, truth, names, fingerprint=_digest(truth))
        # A mask that comes alone says nothing of what is to be ignored. Epith's own exports say it all.
        if not (unknown or masks[0].exported_as or has_flags(truth, IGNORED)) and has_flags(stored, IGNORED):
            truth = combine(lambda new, old: new | old & np.uint8(IGNORED), truth, stored)
            self._remarks.notices.append(f"{image.name} keeps the areas that were marked to be ignored.")
        if not has_flags(truth, LABEL) and has_flags(stored, LABEL):
            truth = combine(lambda new, old: new | (old & np.uint8(LABEL)) * is_epithelium(new), truth, stored)
            self._remarks.notices.append(f"{image.name} keeps its labels, as {names} has none.")
        if not (differing := count_differences(stored, truth)):
            return Change(image, Aspect.TRUTH, Verdict.UNCHANGED, truth, names)
        version = get_version(self._workspace, image.truth_version_id or 0)
        old = f"version {version.number} by {version.author}"
        new = f"{names}, which differs in {differing:,} pixels"
        return Change(image, Aspect.TRUTH, Verdict.CONFLICT, truth, new, old, fingerprint=_digest(truth))

    def _drawn(self, source: MaskSource, unknown: list[MaskSource], image: Image, grid: MaskGrid) -> Raster:
        if source.exported_as == Holds.TRUTH_WITH_UNKNOWN and not unknown:
            raise InputError(f"{source.label} came without its file in ignore/. Import the whole export.")
        file = source.open()
        complete = self._is_complete(source, file, image)
        # Epith's own PNG masks are upright.
        grid = replace(grid, prefers_unturned=self._request.unturned_masks and not source.exported_as)
        truth, notices = draw_checked(file, grid, self._roles, complete)
        about_frame = grid.turning_notices(file.name, fits_upright=True, fits_stored=True)
        if source.exported_as:
            notices = [notice for notice in notices if notice not in about_frame]
        self._questions.fit_both_ways |= any(notice in about_frame for notice in notices)
        for area in sorted(unknown, key=lambda each: each.found.kind == FileKind.UNREVIEWED):
            flag, instead_of = (IGNORED, 0) if area.found.kind == FileKind.IGNORE else (UNREVIEWED, IGNORED)
            truth = flagged(truth, area.open(), grid, flag, instead_of=instead_of)
        if not file.classes and not complete and not count_flags(truth, UNKNOWN | EPITHELIUM, 0):
            raise InputError(f"{source.label} outlines nothing. If the image holds no epithelium, add --complete.")
        self._remarks.notices += notices
        return truth

    def _is_complete(self, source: MaskSource, file: MaskFile, image: Image) -> bool:
        if file.is_picture:
            return True
        self._questions.has_outlines = True
        said = self._request.complete_by_file.get(source.label, self._request.complete)
        if Role.REVIEWED in map(self._roles.of, file.classes):
            return False
        if file.complete is not None:
            return file.complete if said is None else said
        complete = not image.is_slide if said is None else said
        self._questions.outlines_complete[source.label] = complete
        if said is None and not complete:
            line = f"{source.label}: what it does not outline stays unknown. If it is complete, add --complete."
            self._remarks.notices.append(line)
        return complete


def _digest(mask: Raster) -> str:
    digest = hashlib.sha256(repr((mask.fill, sorted(mask.chunks))).encode())
    for key in sorted(mask.chunks):
        digest.update(mask.chunks[key])
    return digest.hexdigest()
