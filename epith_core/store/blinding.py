"""What a reader may not see, taken out of every query.

Under a blinding, each SELECT begins with common table expressions that bear the tables' own names, and so stand in for
them. Code that reads the tables needs to know nothing of blindness, and cannot forget it. Writes go to the real tables.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import lru_cache
from typing import Any, Self

import msgspec
from sqlalchemy import (
    ColumnElement,
    Connection,
    Dialect,
    Engine,
    MetaData,
    String,
    case,
    event,
    exists,
    false,
    func,
    literal,
    null,
    select,
)
from sqlalchemy import Table as CoreTable
from sqlalchemy.orm import Session

from epith_core.store.tables import Scope, Table

CODE_PREFIX, CODE_LENGTH = "Image ", 8
"""A hidden name is replaced by the start of the image's hash. Its id would tell the order of the import."""
_LIFTED = "blinding_lifted"

Replacements = dict[str, ColumnElement[Any]]


@dataclass(frozen=True)
class Blinding:
    reader: str
    hides_others: bool = True
    """Only her own work is there. Her reading takes the place of each image's truth, grade and note."""
    hides_model: bool = False
    """No prediction is there, and no colleague's outline that began as one."""
    hides_names: bool = False
    """Of files and cases, and the user's own columns too."""
    shuffles: bool = False
    is_imposed: bool = False
    """The study binds her to it. Otherwise someone who may see everything has chosen to see less."""

    @property
    def key(self) -> str:
        return msgspec.json.encode(astuple(self)).decode()

    @classmethod
    def from_key(cls, key: str) -> Self:
        return cls(*msgspec.json.decode(key))


def blinded_engine(engine: Engine, blinding: Blinding) -> Engine:
    """It shares the connections of `engine`."""
    blinded = engine.execution_options(**{_LIFTED: False})

    @event.listens_for(blinded, "before_cursor_execute", retval=True)
    def stand_in(connection: Connection, _cursor: Any, sql: str, parameters: Any, *_rest: Any) -> tuple[str, Any]:
        is_lifted = connection.get_execution_options()[_LIFTED]
        return sql if is_lifted else _with_stand_ins(sql, blinding, connection.dialect), parameters

    return blinded


@contextmanager
def lifted(session: Session) -> Iterator[None]:
    """For what is decided on everyone's work. Select columns only: a session keeps objects as it first saw them."""
    connection = session.connection()
    before = connection.get_execution_options().get(_LIFTED, False)
    connection.execution_options(**{_LIFTED: True})
    try:
        yield
    finally:
        connection.execution_options(**{_LIFTED: before})


@lru_cache(maxsize=4096)
def _with_stand_ins(sql: str, blinding: Blinding, dialect: Dialect) -> str:
    """Added as finished SQL, they cost nothing. As part of each statement, they would double the time of a stroke."""
    start = re.match(r"(?P<own>WITH )|(?=[\s(]*SELECT\b)", sql)
    words = set(re.findall(r"\w+", sql))
    needed = [text for name, text in _stand_ins(blinding, dialect).items() if name in words]
    return f"WITH {', '.join(needed)}{',' * bool(start['own'])} {sql[start.end() :]}" if start and needed else sql


@lru_cache(maxsize=64)
def _stand_ins(blinding: Blinding, dialect: Dialect) -> dict[str, str]:
    """By the name of the table that each stands in for. SQLAlchemy quotes the reader's name."""
    tables = _real_tables(dialect.default_schema_name)
    stand_ins = {}
    for name, table in tables.items():
        visible, replaced = _visible_rows(table, blinding), _replaced_columns(table, tables, blinding)
        if visible or replaced:
            columns = [replaced[each.name].label(each.name) if each.name in replaced else each for each in table.c]
            query = select(*columns).where(*visible).compile(dialect=dialect, compile_kwargs={"literal_binds": True})
            stand_ins[name] = f"{name} AS ({query})"
    return stand_ins


@lru_cache
def _real_tables(schema: str | None) -> dict[str, CoreTable]:
    """With its schema before it, a table's name no longer means its stand-in."""
    metadata = MetaData(schema)
    return {name: table.to_metadata(metadata) for name, table in Table.metadata.tables.items()}


def _visible_rows(table: CoreTable, blinding: Blinding) -> list[ColumnElement[bool]]:
    """A table with a `reviewer` or an `author` holds people's work. A new one is thus hidden without a word here."""
    if table.name == "jobs":
        return [table.c.blinding == blinding.key] if blinding.is_imposed else []
    if table.name == "predictions":
        return [false()] if blinding.hides_model else []
    owner = table.c.get("reviewer", table.c.get("author"))
    if owner is None:
        return []
    if blinding.hides_others:
        return [owner == blinding.reader, *([table.c.scope != Scope.CONSENSUS] if "scope" in table.c else [])]
    if blinding.hides_model and "origin" in table.c:
        return [(owner == blinding.reader) | (table.c.origin != "prediction")]
    return []


def _replaced_columns(table: CoreTable, tables: dict[str, CoreTable], blinding: Blinding) -> Replacements:
    if table.name == "images":
        return _verdict(table, tables, blinding) | (_anonymous(table) if blinding.hides_names else {})
    if table.name == "versions" and blinding.hides_others:
        # A gap in the numbers would tell that a colleague has approved the image.
        earlier = table.alias()
        own = [earlier.c.author == blinding.reader, earlier.c.scope != Scope.CONSENSUS]
        so_far = select(func.count()).where(earlier.c.image_id == table.c.image_id, earlier.c.id <= table.c.id, *own)
        return {"number": so_far.scalar_subquery()}
    return {}


def _verdict(images: CoreTable, tables: dict[str, CoreTable], blinding: Blinding) -> Replacements:
    readings, versions = tables["readings"], tables["versions"]

    def own(column: str) -> ColumnElement[Any]:
        hers = readings.c.image_id == images.c.id, readings.c.reviewer == blinding.reader
        return select(readings.c[column]).where(*hers).scalar_subquery()

    if blinding.hides_others:
        return {"truth_version_id": own("version_id"), "grade": own("grade"), "note": own("note"), "disputed": false()}
    if blinding.hides_model:
        is_visible = exists().where(versions.c.id == images.c.truth_version_id, *_visible_rows(versions, blinding))
        is_hidden = images.c.truth_version_id.is_not(None) & ~is_visible
        return {"truth_version_id": case((is_hidden, own("version_id")), else_=images.c.truth_version_id)}
    return {}


def _anonymous(images: CoreTable) -> Replacements:
    code = literal(CODE_PREFIX) + func.substr(images.c.content_hash, 1, CODE_LENGTH, type_=String)
    blanks = {name: null().cast(images.c[name].type) for name in ("case_name", "source_folder", "own_columns")}
    return {"name": code, "export_stem": code, **blanks}
