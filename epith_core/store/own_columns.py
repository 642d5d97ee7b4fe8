"""Reading and filtering by the user's own columns, which are a JSON object on each image."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, String, cast, exists
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from epith_core.store.tables import Image

_DECODER = msgspec.json.Decoder(dict[str, str])
OWN_COLUMNS_TEXT = cast(Image.own_columns, String).label("own_columns")
"""For many rows at once: `parsed` is several times as quick as the column's own type."""


def parsed(text: str | None) -> dict[str, str]:
    return _DECODER.decode(text) if text else {}


class _Entries(FunctionElement[Any]):
    """An object's keys and values as rows. A JSON path could not spell every heading."""

    name = "entries"
    inherit_cache = True


@compiles(_Entries)
def _entries(element: _Entries, compiler: SQLCompiler, **options: Any) -> str:
    function = "json_each" if compiler.dialect.name == "sqlite" else "json_each_text"
    return f"{function}({compiler.process(element.clauses, **options)})"


def has_own_value(heading: str, values: Sequence[str]) -> ColumnElement[bool]:
    entries = _Entries(Image.own_columns).table_valued("key", "value")
    return exists().select_from(entries).where(entries.c.key == heading, entries.c.value.in_(values)).correlate(Image)
