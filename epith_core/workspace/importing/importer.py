"""Carries out a plan. Each image is stored whole or not at all, and one bad file does not stop the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from epith_core.errors import ConflictError
from epith_core.failures import noting_failure
from epith_core.grouping import in_groups
from epith_core.progress import Progress, Report, progress_of_each, unreported
from epith_core.scale import Scale
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images import library
from epith_core.workspace.importing.detail_changes import stored_details, typed_scale
from epith_core.workspace.importing.plan import Aspect, Change, Consent, ImagePlan, Plan, Tally, Verdict
from epith_core.workspace.metrics.score_log import log_scores

GROUP_PIXELS = 20_000_000


@dataclass
class Outcome:
    image_ids: list[int] = field(default_factory=list)
    """The ids of every image that was added or changed, or was already there."""
    tally: Tally = field(default_factory=Tally)
    refused: list[Change] = field(default_factory=list)
    """The changes that had no consent."""
    failures: list[str] = field(default_factory=list)
    """What went wrong that the plan did not foresee."""
    scales: list[tuple[str, Scale]] = field(default_factory=list)
    """Each image's name and scale."""


class Import:
    """Its `outcome` holds what has been done so far, even if `run` is cancelled."""

    def __init__(self, workspace: Workspace, author: str, consent: Consent) -> None:
        self._workspace, self._author, self._consent = workspace, author, consent
        self._batch = uuid4().hex
        self.outcome = Outcome()

    def run(self, plan: Plan, report: Report = unreported) -> Outcome:
        progresses = progress_of_each(report, [each.image.name for each in plan.images])
        for group in in_groups(plan.images, lambda each: each.image.size.area / GROUP_PIXELS):
            new = []
            for each, progress in zip(group, progresses, strict=False):
                wanted = [change for change in each.changes if change.verdict != Verdict.UNCHANGED]
                agreed = list(filter(self._consent, wanted))
                self.outcome.refused += [change for change in wanted if not self._consent(change)]
                if not each.is_new:
                    with noting_failure(self.outcome.failures, each.image.name):
                        self._note_done(each, self._update(each, agreed, progress))
                elif each.file and any(change.aspect == Aspect.IMAGE for change in agreed):
                    candidate = library.Candidate(each.file, each.image)
                    new.append((each, library.Addition(candidate, each.in_place, **_details(agreed))))
            if new:
                self._add(new, progress)
        return self.outcome

    def _add(self, new: Sequence[tuple[ImagePlan, library.Addition]], progress: Progress) -> None:
        """If several fail together, each is tried alone."""
        failures: list[str] = []
        with noting_failure(failures, new[0][0].image.name):
            images = library.add_images(
                self._workspace, [each for _, each in new], author=self._author, batch=self._batch, progress=progress
            )
            for (each, _), image in zip(new, images, strict=True):
                self._note_done(each, image)
        if len(new) == 1:
            self.outcome.failures += failures
        elif failures:
            for one in new:
                self._add([one], progress)

    def _note_done(self, each: ImagePlan, image: Image) -> None:
        self.outcome.image_ids.append(image.id)
        self.outcome.scales.append((image.name, image.scale))
        self.outcome.tally.count(each, self._consent)

    def _update(self, each: ImagePlan, changes: list[Change], progress: Progress) -> Image:
        workspace, planned = self._workspace, each.image
        if each.file and any(change.aspect == Aspect.FILE for change in changes):
            library.move_to_file(workspace, planned, each.file, in_place=each.in_place, progress=progress)
        changes = [change for change in changes if change.aspect != Aspect.FILE]
        if not changes:
            return planned
        with workspace.database.write():
            now = library.get_image(workspace, planned.id)
            if any(_stored(now, change) != _stored(planned, change) for change in changes):
                raise ConflictError(
                    f"{planned.name} was changed by someone meanwhile, and is left so. Import it again."
                )
            scale = typed_scale({(change.aspect, change.heading): change.value for change in changes})
            library.describe_image(workspace, now.id, author=self._author, scale=scale, log=False, **_details(changes))
        log_scores(workspace, [now.id])
        return now


def _stored(image: Image, change: Change) -> object:
    is_truth = change.aspect == Aspect.TRUTH
    return image.truth_version_id if is_truth else stored_details(image).get((change.aspect, change.heading))


def _details(changes: list[Change]) -> dict[str, Any]:
    names = {Aspect.CASE: "case", Aspect.GRADE: "grade", Aspect.NOTE: "note", Aspect.TRUTH: "truth"}
    own = {change.heading: change.value for change in changes if change.aspect == Aspect.OWN_COLUMN}
    return {"own_columns": own} | {names[change.aspect]: change.value for change in changes if change.aspect in names}
