"""Grades and notes. Each change adds a line to the image's history, which holds its author's own grade and note."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import select
from sqlalchemy.orm import Session

from epith_core.grading.grades import Grade
from epith_core.store.images import get_image
from epith_core.store.tables import GradeEntry, Image, Scope
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.study import Signature
from epith_core.workspace.readings.verdicts import (
    current_entries,
    deciding_grades,
    owner_of,
    settle,
)


@dataclass(frozen=True)
class Grading:
    """The grades of an image that people have set, from where one person stands."""

    own: GradeEntry | None
    """Her latest line; for a consensus, anyone's latest in that."""
    deciding: list[GradeEntry]
    """The lines whose grades have a say."""
    signature: Signature

    @classmethod
    def of(cls, history: list[GradeEntry], signature: Signature) -> Self:
        owner = None if signature.scope == Scope.CONSENSUS else signature.name
        return cls(current_entries(history).get(owner), deciding_grades(history), signature)

    @property
    def is_disputed(self) -> bool:
        return len({entry.grade for entry in self.deciding}) > 1

    @property
    def grade(self) -> str | None:
        """The one that holds or, in a dispute, her own."""
        if self.is_disputed:
            return self.own.grade if self.own else None
        return self.deciding[0].grade if self.deciding else None

    @property
    def note(self) -> str:
        return self.own.note if self.own else ""

    @property
    def colleagues(self) -> list[GradeEntry]:
        """The deciding grades that others gave. An imported truth is nobody's opinion."""
        return [
            entry
            for entry in self.deciding
            if entry.grade and entry.reviewer != self.signature.name
            if not (entry.imported and entry.scope == Scope.TOGETHER)
        ]

    @property
    def is_own(self) -> bool:
        """The grade that holds is hers to remove. Otherwise, giving it says that she concurs."""
        is_given = self.own is not None and self.own.grade == self.grade
        return is_given or not (self.colleagues or self.signature.scope == Scope.CONSENSUS)


def grade_history(workspace: Workspace, image_id: int) -> list[GradeEntry]:
    """Newest first."""
    with workspace.database.read() as session:
        return list(session.scalars(select(GradeEntry).filter_by(image_id=image_id).order_by(GradeEntry.id.desc())))


def grading_of(workspace: Workspace, image_id: int, signature: Signature) -> Grading:
    with workspace.database.read() as session:
        return Grading.of(_history(session, image_id), signature)


def save_grade(
    workspace: Workspace,
    image_id: int,
    grade: Grade | None,
    reviewer: str,
    *,
    note: str | None = None,
    suggestion_shown: Grade | None = None,
    consensus: bool = False,
) -> None:
    """Without a `note`, her last one stays. A call that changes nothing adds nothing."""
    signature = Signature.of(workspace, reviewer, consensus=consensus)
    with workspace.database.write() as session:
        history = _history(session, image_id)
        before = Grading.of(history, signature)
        note = before.note if note is None else note
        own_grade = before.own and before.own.grade
        if (grade, note) == (own_grade, before.note) and (grade == before.grade or (not grade and before.colleagues)):
            return
        # Whoever takes her grade back leaves the say to her colleagues, and overrules only an import.
        others = Grading.of([entry for entry in history if owner_of(entry) != reviewer], signature)
        clears_import = signature.scope == Scope.TOGETHER and bool(others.grade) and not others.colleagues
        entry = GradeEntry(grade=grade, note=note, suggestion_shown=suggestion_shown)
        entry.gives_grade = grade is not None or clears_import
        _add(session, get_image(session, image_id), entry, signature)


def save_note(
    workspace: Workspace, image_id: int, note: str, reviewer: str, *, amends: bool, consensus: bool = False
) -> None:
    """Her grade stays. A note is saved as it is typed, so the keys after the first amend its line of the history."""
    signature = Signature.of(workspace, reviewer, consensus=consensus)
    with workspace.database.write() as session:
        image, last = get_image(session, image_id), Grading.of(_history(session, image_id), signature).own
        if amends and last and (last.reviewer, last.scope) == (reviewer, signature.scope) and not last.imported:
            last.note = note
            settle(session, image)
        elif note != (last.note if last else ""):
            entry = GradeEntry(grade=last and last.grade, note=note, suggestion_shown=last and last.suggestion_shown)
            _add(session, image, entry, signature)


def add_imported_grades(
    session: Session, given: Sequence[tuple[Image, Grade | None, str | None]], signature: Signature
) -> None:
    """Each of these different images comes with a grade and a note. What is None stays as it is."""
    histories = _histories(session, [image.id for image, _, _ in given])
    for image, grade, note in given:
        last = Grading.of(histories[image.id], signature).own or GradeEntry(note="")
        entry = GradeEntry(
            grade=grade or last.grade, note=note or last.note, imported=True, gives_grade=grade is not None
        )
        _add(session, image, entry, signature)


def _add(session: Session, image: Image, entry: GradeEntry, signature: Signature) -> None:
    entry.image_id, entry.reviewer, entry.scope, entry.blind = (
        image.id,
        signature.name,
        signature.scope,
        signature.blind,
    )
    session.add(entry)
    settle(session, image)


def _history(session: Session, image_id: int) -> list[GradeEntry]:
    return _histories(session, [image_id])[image_id]


def _histories(session: Session, image_ids: Sequence[int]) -> dict[int, list[GradeEntry]]:
    histories: dict[int, list[GradeEntry]] = {image_id: [] for image_id in image_ids}
    lines = select(GradeEntry).where(GradeEntry.image_id.in_(image_ids)).filter_by(piece_x=None)
    for entry in session.scalars(lines.order_by(GradeEntry.id)):
        histories[entry.image_id].append(entry)
    return histories
