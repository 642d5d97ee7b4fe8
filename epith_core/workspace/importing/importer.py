"""Carries out an import. Each image is stored whole or not at all, and one bad file does not stop the rest."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from epith_core.errors import InputError
from epith_core.failures import noting_failure
from epith_core.masks.files.classes import BLACK, WHITE, ClassRoles, Role, listed
from epith_core.masks.files.opening import draw_checked, flagged, is_outlines, open_mask
from epith_core.masks.mask import IGNORED, UNREVIEWED
from epith_core.masks.raster import Raster
from epith_core.progress import Progress, Report, progress_of_each, unreported
from epith_core.scale import Scale
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images import library
from epith_core.workspace.images.grids import mask_grid
from epith_core.workspace.importing.finding import FileKind
from epith_core.workspace.importing.pairing import Pairing, Plan, plan_import
from epith_core.workspace.importing.request import ImportRequest

_SURVEY_SHARE = 0.15
ESTIMATED_AT_ONCE = 100
"""How many of an import's pictures get an estimate at once: enough to catch a wrong scale. The rest can wait."""


@dataclass
class Outcome:
    image_ids: list[int] = field(default_factory=list)
    """The ids of every image that was added or changed, or was already there."""
    added: int = 0
    already_there: int = 0
    masks: int = 0
    failures: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    scales: list[tuple[str, Scale]] = field(default_factory=list)
    """Each image's name and scale."""


class Import:
    """Its `outcome` holds what has been done so far, even if `run` is cancelled."""

    def __init__(self, workspace: Workspace, request: ImportRequest, author: str) -> None:
        self._workspace, self._request, self._author = workspace, request, author
        self._batch = uuid4().hex
        self.outcome = Outcome()

    def run(self, report: Report = unreported) -> Outcome:
        plan = plan_import(self._workspace, self._request)
        self.outcome.failures += plan.failures
        self.outcome.notices += plan.notices
        if not plan.pairings and not plan.failures:
            self.outcome.failures.append("There was nothing to import: no image, and no mask or label for a known one.")
        roles = self._roles(plan, lambda share: report(share * _SURVEY_SHARE, "reading masks"))
        names = [pairing.name for pairing in plan.pairings]
        each = progress_of_each(lambda share, name: report(_SURVEY_SHARE + (1 - _SURVEY_SHARE) * share, name), names)
        step = math.ceil(len(names) / ESTIMATED_AT_ONCE)
        for number, (pairing, progress) in enumerate(zip(plan.pairings, each, strict=True)):
            with noting_failure(self.outcome.failures, pairing.name):
                if isinstance(pairing.source, Path):
                    self._add(pairing.source, pairing, roles, progress, estimate=number % step == 0)
                else:
                    self._update(pairing.source, pairing, roles)
        return self.outcome

    def _roles(self, plan: Plan, progress: Progress) -> ClassRoles:
        paths = [pairing.masks[FileKind.MASK] for pairing in plan.pairings if pairing.masks]
        classes = set()
        for done, path in enumerate(paths):
            progress(done / len(paths))
            with suppress(InputError):  # It is reported when its turn comes.
                classes.add(open_mask(path).classes)
        roles = self._request.roles.completed(classes)
        met = {name for names in classes for name in names}
        assumed = set(self._request.roles.undecided(met)) - {BLACK, WHITE, "1"}
        if taken := [name for name in assumed if roles.of(name) == Role.EPITHELIUM]:
            self.outcome.notices.append(f"Taken as epithelium: {listed(taken)}.")
        return roles

    def _add(self, path: Path, pairing: Pairing, roles: ClassRoles, progress: Progress, *, estimate: bool) -> None:
        details, request = pairing.details, self._request
        scale = request.scale.overridden_by(Scale(details.microns_per_pixel))
        candidate = library.examine(self._workspace, path, pairing.name, scale, estimate=estimate)
        is_new, truth = candidate.is_new, self._truth(pairing, candidate.image, roles)
        image = library.add_image(
            self._workspace,
            candidate,
            author=self._author,
            batch=self._batch,
            case=details.case or request.case,
            grade=details.grade,
            truth=truth,
            in_place=request.in_place or any(map(path.is_relative_to, request.on_server)),
            progress=progress,
        )
        self.outcome.image_ids.append(image.id)
        self.outcome.scales.append((image.name, image.scale))
        self.outcome.added += is_new
        self.outcome.already_there += not is_new
        self.outcome.masks += truth is not None
        if image.name != pairing.name:
            self.outcome.notices.append(f"{pairing.name} is the same file as {image.name}, and is kept once.")

    def _update(self, image: Image, pairing: Pairing, roles: ClassRoles) -> None:
        details, truth = pairing.details, self._truth(pairing, image, roles)
        scale = Scale(details.microns_per_pixel)
        library.describe_image(
            self._workspace,
            image.id,
            author=self._author,
            scale=scale,
            case=details.case,
            grade=details.grade,
            truth=truth,
        )
        self.outcome.image_ids.append(image.id)
        self.outcome.scales.append((image.name, image.scale.overridden_by(scale)))
        self.outcome.masks += truth is not None

    def _truth(self, pairing: Pairing, image: Image, roles: ClassRoles) -> Raster | None:
        """Read an image's mask. If it is refused, the image is imported without it."""
        if not pairing.masks:
            return None
        grid, path = mask_grid(image), pairing.masks[FileKind.MASK]
        complete = not image.is_slide if self._request.complete is None else self._request.complete
        try:
            file = open_mask(path)
            mask, notices = draw_checked(file, grid, roles, complete)
            if ignore := pairing.masks.get(FileKind.IGNORE):
                mask = flagged(mask, open_mask(ignore), grid, IGNORED)
            if unreviewed := pairing.masks.get(FileKind.UNREVIEWED):
                mask = flagged(mask, open_mask(unreviewed), grid, UNREVIEWED, instead_of=IGNORED)
        except InputError as error:
            self.outcome.failures.append(str(error))
            return None
        says_what_was_reviewed = Role.REVIEWED in map(roles.of, file.classes)
        if self._request.complete is None and not complete and is_outlines(path) and not says_what_was_reviewed:
            notices.append(f"{path.name}: what it does not outline stays unknown. If it is complete, add --complete.")
        self.outcome.notices += notices
        return mask
