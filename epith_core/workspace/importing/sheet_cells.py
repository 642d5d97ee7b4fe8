"""The cells of a CSV file or a workbook, as text."""

import csv
import io
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from epith_core.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_MOST_LINES_IN_A_ROW = 200


class CellRow(NamedTuple):
    number: int
    """As a spreadsheet shows it."""
    cells: list[str] | None
    """None if it opens a quotation and never closes it."""


@dataclass(frozen=True)
class Worksheet:
    title: str
    rows: list[CellRow]
    is_hidden: bool


def text_lines(path: Path) -> list[str]:
    from charset_normalizer import from_path

    text = str(from_path(path, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"], threshold=1).best() or "")
    return io.StringIO(text, newline="").readlines()


def text_rows(lines: list[str], separator: str) -> Iterator[CellRow]:
    """A stray quotation mark costs its own row, and never the rows after it."""
    start = number = 0
    while start < len(lines):
        cells, line_count = _first_row(lines[start : start + _MOST_LINES_IN_A_ROW], separator)
        start, number = start + line_count, number + 1
        yield CellRow(number, cells)


def _first_row(lines: list[str], separator: str) -> tuple[list[str] | None, int]:
    """Its cells, and how many lines it takes."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):
        cells = next(reader)
        whole_rows = sum(line.count(separator) >= len(cells) - 1 for line in islice(lines, reader.line_num))
        if whole_rows <= 1:
            return cells, reader.line_num
    with suppress(csv.Error):
        if lines[0].count('"') % 2 == 0:  # As in `"big" biopsy`.
            return next(csv.reader(lines[:1], delimiter=separator, skipinitialspace=True)), 1
    return None, 1


def worksheets(path: Path) -> list[Worksheet]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"), closing(load_workbook(path, data_only=True)) as book:
            return [Worksheet(sheet.title, _rows(sheet), sheet.sheet_state != "visible") for sheet in book.worksheets]
    except Exception as error:  # Given damaged bytes, the reader raises nearly every built-in kind.
        raise InputError(
            f"{path.name} is damaged, locked or not an xlsx file. Save it again as xlsx or CSV."
        ) from error


def _rows(sheet: Any) -> list[CellRow]:
    # `sheet.rows` would make every cell up to the last formatted one, which can be a billion.
    texts = {
        place: _text(cell.value, cell.number_format) for place, cell in sheet._cells.items() if cell.value is not None
    }
    last_row = max((row for row, _ in texts), default=0)
    for merged in sheet.merged_cells.ranges:
        if text := texts.get((merged.min_row, merged.min_col)):
            texts |= {(row, merged.min_col): text for row in range(merged.min_row, min(merged.max_row, last_row) + 1)}
    rows: dict[int, list[str]] = {}
    for (row, column), text in sorted(texts.items()):
        cells = rows.setdefault(row, [])
        cells += [*[""] * (column - 1 - len(cells)), text]
    return [CellRow(number, cells) for number, cells in rows.items()]


def _text(value: object, number_format: str | None) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        # Excel keeps case 007 as the number 7, shown with three digits.
        return str(int(value)).zfill(len(number_format) if number_format and set(number_format) == {"0"} else 0)
    return str(value)
