"""What reviewers decide about an image's pieces: exclusions, flips and grades."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from epith_core.grading.grades import BY_SEVERITY, Grade
from epith_core.grading.measurements import Piece, PixelPosition
from epith_core.grading.rulings import Ruling, RulingKind, piece_at, with_rulings
from epith_core.progress import Progress, unreported
from epith_core.store.images import get_image
from epith_core.store.tables import MeasurementChoice
from epith_core.workspace.grading.measuring import Outlined, measured
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.grade_log import latest_grades, save_grade


@dataclass(frozen=True)
class PieceGrades:
    whole: Grade | None
    by_piece: dict[int, dict[PixelPosition, Grade]]
    """The grades of each piece, by its number. A piece that an edit has joined from two may have two."""
    stranded: dict[PixelPosition, Grade]
    """The grades of pieces that the outline no longer has. They still count towards the image's grade."""

    def of(self, piece: Piece) -> Grade | None:
        return max(self.by_piece.get(piece.number, {}).values(), key=BY_SEVERITY.index, default=None)


def ruled_pieces(workspace: Workspace, subject: Outlined, progress: Progress = unreported) -> list[Piece]:
    choices = select(MeasurementChoice).filter_by(image_id=subject.image.id).order_by(MeasurementChoice.id)
    with workspace.database.read() as session:
        rulings = [Ruling(RulingKind(choice.kind), (choice.x, choice.y)) for choice in session.scalars(choices)]
    return with_rulings(measured(workspace, subject, progress), rulings)


def save_ruling(workspace: Workspace, image_id: int, ruling: Ruling, reviewer: str) -> None:
    x, y = ruling.point
    with workspace.database.write() as session:
        image = get_image(session, image_id)
        session.add(MeasurementChoice(image_id=image.id, kind=ruling.kind, x=x, y=y, reviewer=reviewer))


def piece_grades(workspace: Workspace, image_id: int, pieces: Sequence[Piece]) -> PieceGrades:
    latest = {point: Grade(entry.grade) for point, entry in latest_grades(workspace, image_id).items() if entry.grade}
    grades = PieceGrades(latest.get(None), {}, {})
    for point, grade in latest.items():
        if point is not None:
            piece = piece_at(pieces, point)
            (grades.by_piece.setdefault(piece.number, {}) if piece else grades.stranded)[point] = grade
    return grades


def grade_piece(
    workspace: Workspace,
    subject: Outlined,
    piece: Piece,
    grade: Grade | None,
    reviewer: str,
    suggestion_shown: Grade | None = None,
) -> None:
    """Grade a piece, replacing every earlier grade within its outline."""
    earlier = piece_grades(workspace, subject.image.id, measured(workspace, subject)).by_piece.get(piece.number)
    first, *others = earlier or [piece.anchor]
    save_grade(workspace, subject.image.id, grade, reviewer, piece=first, suggestion_shown=suggestion_shown)
    for point in others:
        save_grade(workspace, subject.image.id, None, reviewer, piece=point)
