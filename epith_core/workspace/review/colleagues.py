"""The other readings of the image on screen, as far as its reader may see them."""

from dataclasses import dataclass

from sqlalchemy import select

from epith_core.store.tables import Reading, Scope
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.people import reader_names
from epith_core.workspace.readings.verdicts import current_entries

COLOURS = ("#ff7a00", "#111111", "#00d5e8", "#ffe600", "#e0001b", "#ffffff", "#7a7a00", "#008c72")
"""They stand out on H&E, and from the model's green and the truth's blue."""


@dataclass(frozen=True)
class Opinion:
    reviewer: str
    grade: str | None
    note: str
    version_id: int | None = None
    colour: str | None = None
    """These two are for the consensus view, which draws the outlines."""


def opinions(desk: Desk) -> list[Opinion]:
    """In the consensus view, every reading. Otherwise the grades and notes of those who work together with her."""
    return _readings(desk) if desk.consensus else _remarks(desk)


def _readings(desk: Desk) -> list[Opinion]:
    with desk.workspace.database.read() as session:
        found = {each.reviewer: each for each in session.scalars(select(Reading).filter_by(image_id=desk.image_id))}
    # A reader keeps her colour from image to image, while there are enough to go round.
    everyone = reader_names(desk.workspace)
    names = everyone if len(everyone) <= len(COLOURS) else [name for name in everyone if name in found]
    return [
        Opinion(name, reading.grade, reading.note, reading.version_id, COLOURS[place % len(COLOURS)])
        for place, name in enumerate(names)
        if (reading := found.get(name))
    ]


def _remarks(desk: Desk) -> list[Opinion]:
    lines = current_entries(reversed(grade_history(desk.workspace, desk.image_id)))
    said = [
        (owner, line)
        for owner, line in lines.items()
        if line.note or (line.grade and not (line.imported and line.scope == Scope.TOGETHER))
    ]
    if all(owner == desk.reviewer for owner, _ in said):
        return []
    return [
        Opinion(owner or "Consensus", line.grade, "" if owner == desk.reviewer else line.note) for owner, line in said
    ]
