"""Grades and notes. Each change adds a line to the image's history."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from epith_core.grading.grades import BY_SEVERITY, Grade
from epith_core.store.images import get_image
from epith_core.store.tables import GradeEntry, Image
from epith_core.workspace.home import Workspace

PieceAnchor = tuple[int, int] | None
"""A point inside a piece of epithelium, in image pixels; None stands for the whole image."""


def grade_history(workspace: Workspace, image_id: int) -> list[GradeEntry]:
    """Newest first."""
    with workspace.database.read() as session:
        return _history(session, image_id)[::-1]


def latest_grades(workspace: Workspace, image_id: int) -> dict[PieceAnchor, GradeEntry]:
    with workspace.database.read() as session:
        return _latest(session, image_id)


def save_grade(
    workspace: Workspace,
    image_id: int,
    grade: Grade | None,
    reviewer: str,
    *,
    note: str | None = None,
    piece: PieceAnchor = None,
    suggestion_shown: Grade | None = None,
) -> None:
    """Without a `note`, the last one stays. A call that changes nothing adds nothing."""
    with workspace.database.write() as session:
        x, y = piece or (None, None)
        entry = GradeEntry(
            grade=grade, note=note, reviewer=reviewer, piece_x=x, piece_y=y, suggestion_shown=suggestion_shown
        )
        _add(session, get_image(session, image_id), entry)


def save_note(workspace: Workspace, image_id: int, note: str, reviewer: str, *, amends: bool) -> None:
    """The grade stays. A note is saved as it is typed, so the keys after the first amend its line of the history."""
    with workspace.database.write() as session:
        last = _latest(session, image_id).get(None) or GradeEntry()
        if amends and last.reviewer == reviewer and not last.imported:
            last.note = note
            return
        entry = GradeEntry(grade=last.grade, note=note, reviewer=reviewer, suggestion_shown=last.suggestion_shown)
        _add(session, get_image(session, image_id), entry)


def add_imported_grade(session: Session, image: Image, grade: Grade, author: str) -> None:
    _add(session, image, GradeEntry(grade=grade, reviewer=author, imported=True))


def _add(session: Session, image: Image, entry: GradeEntry) -> None:
    latest = _latest(session, image.id)
    last = latest.get(_piece(entry)) or GradeEntry(note="")
    if entry.note is None:
        entry.note = last.note
    if (entry.grade, entry.note) == (last.grade, last.note) and not entry.imported:
        return
    entry.image_id = image.id
    session.add(entry)
    grades = [Grade(each.grade) for each in (latest | {_piece(entry): entry}).values() if each.grade]
    image.grade = max(grades, key=BY_SEVERITY.index, default=None)


def _history(session: Session, image_id: int) -> list[GradeEntry]:
    return list(session.scalars(select(GradeEntry).filter_by(image_id=image_id).order_by(GradeEntry.id)))


def _latest(session: Session, image_id: int) -> dict[PieceAnchor, GradeEntry]:
    return {_piece(entry): entry for entry in _history(session, image_id)}


def _piece(entry: GradeEntry) -> PieceAnchor:
    return None if entry.piece_x is None or entry.piece_y is None else (entry.piece_x, entry.piece_y)
