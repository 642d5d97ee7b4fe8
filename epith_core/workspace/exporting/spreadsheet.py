"""CSV that opens cleanly in Excel, and in which users' text never becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable
from typing import TextIO

CSV_ENCODING = "utf-8-sig"
"""Without the byte-order mark, Excel garbles accents."""
_FORMULA_START = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|[\t\r])")
"""A negative number is none."""

Rows = Iterable[Iterable[object]]


def write_rows(stream: TextIO, rows: Rows, line_end: str = "\r\n") -> None:
    """None is an empty cell. Text that looks like a formula gets a leading apostrophe."""
    csv.writer(stream, lineterminator=line_end).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell for cell in row] for row in rows
    )


def csv_bytes(header: Iterable[str], rows: Rows) -> bytes:
    text = io.StringIO()
    write_rows(text, [header, *rows])
    return text.getvalue().encode(CSV_ENCODING)


def typed_text(cell: str) -> str:
    """A cell's text without the apostrophe that `write_rows` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell[1:]) else cell
