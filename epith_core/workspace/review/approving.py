"""Approving what is on screen, the doubts that a reviewer must settle first, and taking an approval back."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from epith_core.errors import ConflictError
from epith_core.geometry import Box
from epith_core.grading.grades import Grade
from epith_core.masks.mask import PAINTED, UNREVIEWED, count_flags
from epith_core.masks.raster import Raster
from epith_core.masks.tools import brush, operations
from epith_core.store.tables import AppliedCommand
from epith_core.workspace.readings.drafts import APPROVING, Overruling
from epith_core.workspace.readings.grade_log import grading_of, save_grade
from epith_core.workspace.readings.truth import BLANK, truth_mask
from epith_core.workspace.review.commands import Answer, Change, Command, OutlineCommand, Question, RowId, SentId
from epith_core.workspace.review.scene import Scene
from epith_core.workspace.teaching.strokes import Strokes


class Doubt(StrEnum):
    STILL_OUTLINING = "still-outlining"
    LESSON_LEFT_OUT = "lesson-left-out"
    NOTHING_REVIEWED = "nothing-reviewed"
    NOTHING_OUTLINED = "nothing-outlined"
    CORRECTIONS_UNREVIEWED = "corrections-unreviewed"


ALL_REVIEWED = "I reviewed all of it: approve"
QUESTIONS: dict[Doubt, tuple[str, list[str]]] = {
    Doubt.STILL_OUTLINING: (
        "The model had not finished its outline. Look at it once it is there, then approve.",
        [],
    ),
    Doubt.LESSON_LEFT_OUT: (
        "Your teaching strokes are not in the outline yet. Press T to see their preview and accept it.",
        ["Approve without them"],
    ),
    Doubt.NOTHING_REVIEWED: (
        "No region is marked as reviewed, so none of these outlines would count. "
        "Drag over what you have checked with the Reviewed tool (R), or press V for the view.",
        [ALL_REVIEWED],
    ),
    Doubt.NOTHING_OUTLINED: (
        "Nothing is outlined. Approving says that this image has no epithelium.",
        ["Approve with no epithelium"],
    ),
    Doubt.CORRECTIONS_UNREVIEWED: (
        "Some of your corrections lie outside the reviewed regions. They are kept, dashed, but do not count "
        "until you mark them with the Reviewed tool (R).",
        ["Approve the reviewed regions only", ALL_REVIEWED],
    ),
}


class Approve(OutlineCommand, tag="approve", frozen=True):
    """With neither a draft nor a truth, this approves the prediction on screen, or else an empty mask."""

    settled: tuple[Doubt, ...] = ()
    all_reviewed: bool = False
    despite_version_id: RowId | None = None
    grade: Grade | None = None
    """In the consensus view, the grade on screen. A consensus that has none yet takes it."""

    def prepare(self, scene: Scene) -> Change:
        for doubt in doubts_about(scene):
            if doubt not in self.settled:
                text, labels = QUESTIONS[doubt]
                raise Question("approval", text, [Answer(label, self._settling(doubt, label)) for label in labels])
        image = scene.image
        marking = (
            brush.rectangle(image.mask_size, image.mask_size.box, operations.MARK_REVIEWED)
            if self.all_reviewed
            else None
        )
        return lambda: self._approve(scene, marking)

    def question_if_changed(self, cause: str) -> Question:
        return Question("approval", f"{cause} Look at the outline again, then approve.")

    def _settling(self, doubt: Doubt, label: str) -> dict[str, Any]:
        return {"settled": [*self.settled, doubt], "all_reviewed": self.all_reviewed or label == ALL_REVIEWED}

    def _approve(self, scene: Scene, marking: Raster | None) -> Box | None:
        desk = scene.desk
        began = scene.begin_draft(APPROVING)
        if desk.state().origin is None:
            desk.start_from(None, BLANK, tool=APPROVING)
        if marking:
            desk.apply(APPROVING, marking)
        try:
            desk.approve(despite_version_id=self.despite_version_id)
        except Overruling as error:
            answer = Answer("Approve mine", {"settled": list(self.settled), "despite_version_id": error.version_id})
            raise Question(
                "approval", f"{error} Theirs stays in the history if you approve yours.", [answer]
            ) from error
        if desk.consensus:
            self._settle_grade(scene)
        return scene.image.mask_size.box if began or marking else None

    def _settle_grade(self, scene: Scene) -> None:
        grading = grading_of(scene.workspace, scene.image.id, scene.desk.signature)
        if grading.own and grading.own.grade:
            return
        if self.grade:
            save_grade(scene.workspace, scene.image.id, self.grade, scene.shown.reviewer, consensus=True)
        elif grading.is_disputed:
            given = [grade for grade in Grade if grade in {entry.grade for entry in grading.deciding}]
            answers = [
                Answer(f"Approve as {grade}", {"settled": list(self.settled), "grade": grade}) for grade in given
            ]
            raise Question("approval", "The readers' grades differ. Give the grade of the consensus.", answers)


class Withdraw(Command, tag="withdraw", frozen=True):
    approval: SentId
    """The id of the command that gave it. If that made no version, there is nothing to take back."""

    def perform(self, scene: Scene) -> None:
        with scene.workspace.database.read() as session:
            given = session.get(AppliedCommand, (scene.image.id, self.approval))
        if given is None or given.version_id is None:
            return
        try:
            scene.desk.withdraw(given.version_id)
        except ConflictError as error:
            raise Question("refused", f"The approval was not taken back. {error} See the History tab.") from error


def doubts_about(scene: Scene) -> Iterator[Doubt]:
    state, mask = scene.desk.state(), scene.desk.working_mask()
    if scene.shown.outlining and (state.origin is None or state.awaits_prediction):
        yield Doubt.STILL_OUTLINING
    if (strokes := Strokes.of(scene)).pending() or strokes.job():
        yield Doubt.LESSON_LEFT_OUT
    if reviewed_pixels(mask) == 0:
        yield Doubt.NOTHING_REVIEWED
    elif _uncounted_corrections(mask) and _uncounted_corrections(mask) > _uncounted_before(scene):
        yield Doubt.CORRECTIONS_UNREVIEWED
    if scene.prediction is None and state.origin is None:
        yield Doubt.NOTHING_OUTLINED


def reviewed_pixels(mask: Raster) -> int:
    return count_flags(mask, UNREVIEWED, 0)


def _uncounted_corrections(mask: Raster) -> int:
    return count_flags(mask, PAINTED | UNREVIEWED, PAINTED | UNREVIEWED)


def _uncounted_before(scene: Scene) -> int:
    truth = truth_mask(scene.workspace, scene.image)
    return _uncounted_corrections(truth) if truth else 0
