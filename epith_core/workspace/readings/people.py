"""The people who work in a workspace. Without sign-in, a name is all that tells them apart."""

import getpass
import unicodedata

from sqlalchemy import func, select, union

from epith_core.errors import InputError
from epith_core.store.tables import Draft, GradeEntry, Person, Reading, Scope, Version
from epith_core.workspace.home import Workspace

REVIEWER_SETTING = "reviewer"
MAX_NAME_LENGTH = 200


def default_reviewer(workspace: Workspace) -> str:
    """The name last typed on this workspace's own computer, or else the login name. Commands store under it."""
    return workspace.setting(REVIEWER_SETTING) or getpass.getuser()


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A reviewer's name must have 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def known_names(workspace: Workspace) -> list[str]:
    """Everyone who has given a name or has work here."""
    names = union(select(Person.name), select(Reading.reviewer), select(Draft.reviewer))
    with workspace.unblinded.database.read() as session:
        return sorted(session.scalars(names), key=str.casefold)


def known_spelling(workspace: Workspace, name: str) -> str:
    """A name that differs from a known one only in capitals is that person's."""
    name, known = checked_name(name), known_names(workspace)
    return name if name in known else next((each for each in known if each.casefold() == name.casefold()), name)


def reader_names(workspace: Workspace) -> list[str]:
    """Those with a reading."""
    with workspace.database.read() as session:
        return sorted(session.scalars(select(Reading.reviewer).distinct()), key=str.casefold)


def progress_of_readers(workspace: Workspace) -> dict[str, int]:
    """How many images each has outlined or graded."""
    has_read = Reading.version_id.is_not(None) | Reading.grade.is_not(None)
    counts = select(Reading.reviewer, func.count()).where(has_read).group_by(Reading.reviewer)
    with workspace.database.read() as session:
        return dict(session.execute(counts.order_by(func.lower(Reading.reviewer))).all())


def is_shared(workspace: Workspace) -> bool:
    """Whether several people have worked here. Whoever merely imported the truth does not count."""
    by_hand = [
        select(Person.name),
        select(Draft.reviewer),
        select(Version.author).where(
            (Version.scope != Scope.TOGETHER) | (Version.origin != "imported") | (Version.changed_pixels > 0)
        ),
        select(GradeEntry.reviewer).where((GradeEntry.scope != Scope.TOGETHER) | ~GradeEntry.imported),
    ]
    with workspace.unblinded.database.read() as session:
        return len(session.scalars(union(*by_hand).limit(2)).all()) > 1


def introduce(workspace: Workspace, typed_name: str) -> str:
    """Note a name that someone has given. Returns it as it is spelt here."""
    with workspace.unblinded.database.write() as session:
        return session.merge(Person(name=known_spelling(workspace, typed_name))).name


def has_people(workspace: Workspace) -> bool:
    with workspace.database.read() as session:
        return session.scalar(select(Person.name).limit(1)) is not None


def hides_prediction(workspace: Workspace, name: str) -> bool:
    """Whether she has asked not to see the model's outlines."""
    with workspace.database.read() as session:
        return bool(session.scalar(select(Person.hides_prediction).filter_by(name=name)))


def hide_prediction(workspace: Workspace, name: str, hides: bool) -> None:
    with workspace.database.write() as session:
        session.merge(Person(name=name, hides_prediction=hides))
