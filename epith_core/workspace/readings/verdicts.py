"""The rule by which an image's versions and grades give each person's reading, and the truth or a dispute.

Whatever stores a version or a grade calls `settle`. Nothing else writes a `Reading` or an image's verdict.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from sqlalchemy import Row, Select, bindparam, delete, insert, select, update
from sqlalchemy.orm import Session

from epith_core.grading.grades import worst
from epith_core.masks.mask import count_differences
from epith_core.store.blinding import lifted
from epith_core.store.rasters import load_raster
from epith_core.store.tables import GradeEntry, Image, Reading, Scope, Version

AnyRow = Row[*tuple[Any, ...]]
_UNSETTLED = "unsettled_image_ids"


class Said(Protocol):
    """A version or a line of the grades."""

    @property
    def scope(self) -> str: ...
    @property
    def reviewer(self) -> str: ...


def deciding[Statement: Said](statements: Iterable[Statement]) -> list[Statement]:
    """Of these, oldest first, the ones that have a say. There is a verdict if they agree.

    What is said together, or as a consensus, replaces all before it. What is said independently stands beside the
    others, unless there is a consensus.
    """
    standing: dict[str, Statement] = {}
    has_consensus = False
    for each in statements:
        if each.scope != Scope.INDEPENDENT:
            standing, has_consensus = {each.reviewer: each}, has_consensus or each.scope == Scope.CONSENSUS
        elif not has_consensus:
            standing[each.reviewer] = each
    return list(standing.values())


def owner_of(said: Said) -> str | None:
    """A consensus is nobody's reading."""
    return None if said.scope == Scope.CONSENSUS else said.reviewer


def current_entries[Entry: (GradeEntry, AnyRow)](history: Iterable[Entry]) -> dict[str | None, Entry]:
    """Each owner's latest line, which holds her grade and her note."""
    return {owner_of(entry): entry for entry in history}


def deciding_grades[Entry: (GradeEntry, AnyRow)](history: Sequence[Entry]) -> list[Entry]:
    """The lines that gave the grades which have a say."""
    now = current_entries(history)
    given = current_entries(entry for entry in history if entry.gives_grade)
    standing = [entry for owner, entry in given.items() if entry.grade == now[owner].grade]
    return deciding(sorted(standing, key=lambda entry: entry.id))


def standing_versions(session: Session, image_ids: Collection[int]) -> Sequence[AnyRow]:
    """Everyone's, whatever the blinding, oldest first."""
    columns: Select[*tuple[Any, ...]] = select(*Version.__table__.c, Version.author.label("reviewer"))
    with lifted(session):
        standing = columns.where(Version.image_id.in_(image_ids), ~Version.withdrawn)
        return session.execute(standing.order_by(Version.id)).all()


def settle(session: Session, image: Image) -> None:
    """Work the image's readings and its verdict out again."""
    with settling_together(session):
        session.info[_UNSETTLED].add(image.id)


@contextmanager
def settling_together(session: Session) -> Iterator[None]:
    """Every `settle` within waits until the end, when all those images take a few statements together."""
    if _UNSETTLED in session.info:
        yield
        return
    image_ids = session.info[_UNSETTLED] = set[int]()
    try:
        yield
    finally:
        del session.info[_UNSETTLED]
    if image_ids:
        _settle_all(session, sorted(image_ids))


def _settle_all(session: Session, image_ids: Sequence[int]) -> None:
    session.flush()
    versions = _by_image(standing_versions(session, image_ids))
    with lifted(session):
        lines: Select[*tuple[Any, ...]] = select(*GradeEntry.__table__.c).filter_by(piece_x=None)
        history = _by_image(session.execute(lines.where(GradeEntry.image_id.in_(image_ids)).order_by(GradeEntry.id)))
    session.execute(delete(Reading).where(Reading.image_id.in_(image_ids)))
    readings = [
        row
        for each in image_ids
        for owner in dict.fromkeys(filter(None, map(owner_of, [*versions[each], *history[each]])))
        if (row := _reading(each, owner, versions[each], history[each]))
    ]
    if readings:
        session.connection().execute(insert(Reading), readings)
    verdicts = [{"settled": each, **_verdict(session, versions[each], history[each])} for each in image_ids]
    session.connection().execute(update(Image).where(Image.id == bindparam("settled")), verdicts)
    # The session's own copies of the images are read again.
    session.scalars(select(Image).where(Image.id.in_(image_ids)).execution_options(populate_existing=True)).all()


def _by_image(rows: Iterable[AnyRow]) -> defaultdict[int, list[AnyRow]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.image_id].append(row)
    return grouped


def _reading(
    image_id: int, owner: str, versions: Sequence[AnyRow], history: Sequence[AnyRow]
) -> dict[str, object] | None:
    own_versions, own_lines = ([each for each in said if owner_of(each) == owner] for said in (versions, history))
    version, line = (said[-1] if said else None for said in (own_versions, own_lines))
    content = {
        "version_id": version.id if version else None,
        "grade": (line and line.grade) or (version and version.grade),
        "note": line.note if line else "",
    }
    blind = all(each.blind for each in [*own_versions, *own_lines])
    return {"image_id": image_id, "reviewer": owner, "blind": blind, **content} if any(content.values()) else None


def _verdict(session: Session, versions: Sequence[AnyRow], history: Sequence[AnyRow]) -> dict[str, object]:
    outlines = deciding(versions)
    grades = _grades(outlines, deciding_grades(history))
    outlines_differ = any(_differ(session, outlines[0], other) for other in outlines[1:])
    disputed = outlines_differ or len(grades) > 1
    has_consensus = any(version.scope == Scope.CONSENSUS for version in versions)
    return {
        "disputed": disputed,
        "truth_version_id": _least_independent(outlines).id if outlines and (has_consensus or not disputed) else None,
        "grade": None if disputed else worst(grades),
        "note": _note(history),
    }


def _grades(outlines: Sequence[AnyRow], lines: Sequence[AnyRow]) -> set[str]:
    """The grades that have a say. An outline's worst label has one unless a grade has been set in its place."""
    lines = [line for line in lines if line.grade]
    if any(each.scope == Scope.CONSENSUS and each.grade for each in outlines):
        lines = [line for line in lines if line.scope != Scope.INDEPENDENT]
    setters = {line.reviewer for line in lines}
    is_shared = any(line.scope != Scope.INDEPENDENT for line in lines)
    labelled = [
        each
        for each in outlines
        if each.grade
        and (not lines or (each.scope == Scope.INDEPENDENT and not is_shared and each.reviewer not in setters))
    ]
    return {each.grade for each in [*lines, *labelled]}


def _differ(session: Session, first: AnyRow, second: AnyRow) -> bool:
    if (first.known_pixels, first.epithelium_pixels) != (second.known_pixels, second.epithelium_pixels):
        return True
    return count_differences(load_raster(session, first.raster_id), load_raster(session, second.raster_id)) > 0


def _least_independent(equal_versions: Sequence[AnyRow]) -> AnyRow:
    """If one of them began as a prediction, the score is flattered whichever is taken, and must be shown as such."""
    return max(equal_versions, key=lambda version: version.origin == "prediction")


def _note(history: Sequence[AnyRow]) -> str:
    notes = [line for line in current_entries(history).values() if line.note]
    return " | ".join(f"{owner_of(line) or 'Consensus'}: " * (len(notes) > 1) + line.note for line in notes)
