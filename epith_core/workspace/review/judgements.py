"""The commands that leave the outline alone: grades, notes, rulings on measurements, and the image's scale."""

from typing import Annotated

from msgspec import Meta

from epith_core.grading.grades import Grade
from epith_core.grading.rulings import Ruling, RulingKind
from epith_core.scale import Scale
from epith_core.store.tables import Scope
from epith_core.workspace.grading.measuring import Outlined, measured, outlined
from epith_core.workspace.grading.pieces import save_ruling
from epith_core.workspace.images.scales import correct_scale
from epith_core.workspace.readings.grade_log import grading_of, save_grade, save_note
from epith_core.workspace.review.commands import Answer, Change, Command, Question
from epith_core.workspace.review.scene import Scene

MAX_NOTE_LENGTH = 2000
Pixel = tuple[Annotated[int, Meta(ge=-(10**7), le=10**7)], Annotated[int, Meta(ge=-(10**7), le=10**7)]]
Positive = Annotated[float, Meta(gt=0)]


class GiveGrade(Command, tag="grade", frozen=True):
    grade: Grade | None
    replaces: Grade | None = None
    suggestion: Grade | None = None
    """These two were on screen."""
    overrules: bool = False
    """The reader has been told of her colleagues' grades."""

    def perform(self, scene: Scene) -> None:
        shown, now = scene.shown, grading_of(scene.workspace, scene.image.id, scene.desk.signature)
        mine = Answer(
            f"Make it {self.grade}" if self.grade else "Remove it", {"replaces": now.grade, "overrules": True}
        )
        if now.grade not in (self.replaces, self.grade):
            who = now.deciding[-1].reviewer if now.deciding else "Someone"
            theirs = f"graded this image {now.grade}" if now.grade else "removed this image's grade"
            raise Question("grade", f"{who} {theirs} while you had it open.", [mine])
        # Overruling the readers is what a consensus is for.
        others = [entry for entry in now.colleagues if not shown.consensus or entry.scope == Scope.CONSENSUS]
        if self.grade and not self.overrules and any(entry.grade != self.grade for entry in others):
            theirs = ". ".join(f"{entry.reviewer} graded this image {entry.grade}" for entry in others)
            raise Question("grade", f"{theirs}. Both grades are kept, and yours would be the one that counts.", [mine])
        save_grade(
            *(scene.workspace, scene.image.id, self.grade, shown.reviewer),
            suggestion_shown=self.suggestion,
            consensus=shown.consensus,
        )


class WriteNote(Command, tag="note", frozen=True):
    note: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH, pattern=r"^[^\x00]*\Z")]
    replaces: str = ""
    continues: bool = False
    """It is the same note as the last, typed further."""

    def perform(self, scene: Scene) -> None:
        shown, last = scene.shown, grading_of(scene.workspace, scene.image.id, scene.desk.signature).own
        # A one-line box drops the line breaks of an imported note.
        if last and last.note != self.note and last.note.replace("\r", "").replace("\n", "") != self.replaces:
            text = f"{last.reviewer} wrote “{last.note}” while you had this image open. You wrote “{self.note}”."
            changes = {"replaces": "".join(last.note.splitlines()), "continues": False}
            raise Question("note", text, [Answer("Replace it with mine", changes)])
        save_note(
            scene.workspace, scene.image.id, self.note, shown.reviewer, amends=self.continues, consensus=shown.consensus
        )


def measured_on_screen(scene: Scene, key: str) -> Outlined:
    subject = outlined(scene.workspace, scene.image)
    if subject is None or subject.key.hex() != key:
        raise Question("refused", "The image has been measured anew. Look at the Measure tab again.")
    return subject


class Rule(Command, tag="ruling", frozen=True):
    measured: str
    """The key of the measurements on screen."""
    ruling: RulingKind
    piece: int
    point: Pixel

    def prepare(self, scene: Scene) -> Change:
        pieces = measured(scene.workspace, measured_on_screen(scene, self.measured))
        piece = next((each for each in pieces if each.number == self.piece and each.segments), None)
        if piece is None:
            raise Question("refused", "This image has no such piece. Look at the Measure tab again.")
        ruling = Ruling.on(piece, self.ruling, self.point)
        return lambda: save_ruling(scene.workspace, scene.image.id, ruling, scene.shown.reviewer)


class CorrectScale(Command, tag="scale", frozen=True):
    """With neither, the file's own scale, or else the estimate, holds again."""

    microns_per_pixel: Positive | None = None
    magnification: Positive | None = None

    def perform(self, scene: Scene) -> None:
        correct_scale(scene.workspace, [scene.image.id], Scale(self.microns_per_pixel, self.magnification))


AnyJudgement = GiveGrade | WriteNote | Rule | CorrectScale
