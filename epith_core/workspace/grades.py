"""Grades and notes. Each change adds a line to the image's history."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from epith_core.grading.grades import BY_SEVERITY, Grade
from epith_core.store.images import get_image
from epith_core.store.tables import GradeEntry, Image
from epith_core.workspace.home import Workspace

Piece = tuple[int, int] | None
"""A point inside a piece of epithelium, in image pixels; None stands for the whole image."""


def grade_history(workspace: Workspace, image_id: int) -> list[GradeEntry]:
    """Newest first."""
    with workspace.database.read() as session:
        return _history(session, image_id)[::-1]


def latest_grades(workspace: Workspace, image_id: int) -> dict[Piece, GradeEntry]:
    with workspace.database.read() as session:
        return _latest(session, image_id)


def save_grade(
    workspace: Workspace,
    image_id: int,
    grade: Grade | None,
    reviewer: str,
    *,
    note: str | None = None,
    piece: Piece = None,
    suggestion_shown: Grade | None = None,
) -> None:
    """Without a `note`, the last one stays. A call that changes nothing adds nothing."""
    with workspace.database.write() as session:
        add_grade(session, get_image(session, image_id), grade, reviewer, note, piece, suggestion_shown)


def add_grade(
    session: Session,
    image: Image,
    grade: Grade | None,
    reviewer: str,
    note: str | None = None,
    piece: Piece = None,
    suggestion_shown: Grade | None = None,
) -> None:
    latest = _latest(session, image.id)
    last_grade, last_note = (latest[piece].grade, latest[piece].note) if piece in latest else (None, "")
    note = last_note if note is None else note
    if (grade, note) == (last_grade, last_note):
        return
    x, y = piece or (None, None)
    latest[piece] = GradeEntry(
        image_id=image.id,
        piece_x=x,
        piece_y=y,
        grade=grade,
        note=note,
        reviewer=reviewer,
        suggestion_shown=suggestion_shown,
    )
    session.add(latest[piece])
    grades = [Grade(entry.grade) for entry in latest.values() if entry.grade]
    image.grade = max(grades, key=BY_SEVERITY.index, default=None)


def _history(session: Session, image_id: int) -> list[GradeEntry]:
    return list(session.scalars(select(GradeEntry).filter_by(image_id=image_id).order_by(GradeEntry.id)))


def _latest(session: Session, image_id: int) -> dict[Piece, GradeEntry]:
    return {
        None if entry.piece_x is None or entry.piece_y is None else (entry.piece_x, entry.piece_y): entry
        for entry in _history(session, image_id)
    }
