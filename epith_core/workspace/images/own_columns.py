"""The user's own columns, such as HPV type or age. They are text, kept with each image by heading."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import select

from epith_core.errors import InputError
from epith_core.store.images import get_image
from epith_core.store.own_columns import OWN_COLUMNS_TEXT, parsed
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace

OwnColumns = Mapping[str, str]
NOT_GIVEN = "Not given"
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
"""Not 007, which is a code."""


def own_values(workspace: Workspace) -> dict[str, list[str]]:
    """Each heading's distinct values, in order."""
    values = defaultdict(set)
    with workspace.database.read() as session:
        stored = session.connection().scalars(select(OWN_COLUMNS_TEXT).order_by(Image.id)).all()
    for own in map(parsed, dict.fromkeys(stored)):
        for heading, text in own.items():
            values[heading].add(text)
    return {heading: in_order(texts) for heading, texts in values.items()}


def set_own_value(workspace: Workspace, ids: Sequence[int], heading: str, text: str | None) -> None:
    """No text removes the value. A column is gone once no image has a value in it."""
    heading, text = clean_heading(heading), (text or "").strip()
    with workspace.database.write() as session:
        for image_id in ids:
            image = get_image(session, image_id)
            own = {**(image.own_columns or {}), heading: text}
            image.own_columns = {key: value for key, value in own.items() if value} or None


def clean_heading(heading: str) -> str:
    if not heading.strip():
        raise InputError("A column needs a heading.")
    return " ".join(heading.split())


def column_names(owns: Iterable[OwnColumns | None], taken: Collection[str]) -> dict[str, str]:
    """What each heading is called in a table that already has the columns `taken`."""
    headings = dict.fromkeys(heading for own in owns for heading in own or ())
    names: dict[str, str] = {}
    for heading in headings:
        name = heading
        while name in taken or name in names.values() or (name != heading and name in headings):
            name += " (own)"
        names[heading] = name
    return names


def own_cells(own: OwnColumns | None, headings: Iterable[str]) -> list[str | None]:
    return [(own or {}).get(heading) for heading in headings]


def are_numbers(texts: Iterable[str]) -> bool:
    return all(map(_NUMBER.fullmatch, texts))


def in_order(texts: Iterable[str]) -> list[str]:
    """Numbers by size, and then words."""
    return sorted(texts, key=lambda text: (0, float(text), text) if are_numbers([text]) else (1, 0.0, text.casefold()))
