"""The commands of the Teach tool. Only accepting a lesson loads torch."""

from epith_core.workspace.review.commands import Change, Command, OutlineCommand, Path, Question, Radius
from epith_core.workspace.review.scene import Scene
from epith_core.workspace.teaching.strokes import Stroke, Strokes


class Teach(Command, tag="teach", frozen=True):
    points: Path
    radius: Radius
    erase: bool = False

    def perform(self, scene: Scene) -> None:
        Strokes.of(scene).add(Stroke(tuple(self.points), self.radius, is_epithelium=not self.erase))


class TakeBackStroke(Command, tag="take-back-stroke", frozen=True):
    def perform(self, scene: Scene) -> None:
        Strokes.of(scene).take_back(every=False)


class DiscardLesson(Command, tag="discard-lesson", frozen=True):
    def perform(self, scene: Scene) -> None:
        Strokes.of(scene).take_back(every=True)


class AcceptLesson(OutlineCommand, tag="accept-lesson", frozen=True):
    strokes: tuple[int, ...]
    """Those that the preview was made from."""
    near: bool = False
    carry: bool = False

    def prepare(self, scene: Scene) -> Change:
        from epith_core.workspace.teaching import lesson_preview as lessons

        teaching = lessons.Teaching.of(scene, near_only=self.near, carry=self.carry)
        if teaching.stroke_ids != self.strokes:
            raise self.question_if_changed("Your teaching strokes were changed elsewhere.")
        if teaching.is_empty:
            return lambda: None
        if (patch := lessons.patch_if_quick(scene, teaching)) is None:
            return lambda: lessons.queue_lesson(scene, teaching)
        return lambda: lessons.take_into_draft(scene, teaching, patch)

    def question_if_changed(self, cause: str) -> Question:
        return Question("refused", f"The lesson was not accepted. {cause} Look at its preview again.")


AnyLessonCommand = Teach | TakeBackStroke | DiscardLesson | AcceptLesson
