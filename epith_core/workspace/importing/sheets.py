"""Label sheets: a row for each image, with its grade, case and scale."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.scale import Scale
from epith_core.workspace.exporting.spreadsheet import typed_text
from epith_core.workspace.importing.grade_names import parse_grade

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", *_WORKBOOK_SUFFIXES)
_COLUMNS = {
    **dict.fromkeys(["image", "imagename", "file", "filename", "slide"], "image"),
    **dict.fromkeys(["cingrade", "grade"], "cin_grade"),
    **dict.fromkeys(["case", "caseid"], "case"),
    **dict.fromkeys(["micronsperpixel", "mpp"], "microns_per_pixel"),
}
_HEADER_WITHIN_ROWS = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-"}

SheetCells = Iterator[list[str]]


class UnrelatedTable(InputError):
    """A table about something else."""


@dataclass(frozen=True)
class ImageDetails:
    grade: Grade | None = None
    case: str | None = None
    microns_per_pixel: float | None = None


@dataclass(frozen=True)
class Row:
    number: int
    """The row's number as a spreadsheet shows it."""
    image: str
    details: ImageDetails


@dataclass
class Sheet:
    name: str
    rows: list[Row] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """A line for each cell that was refused. The rest of its row still counts."""


def read_sheet(path: Path) -> Sheet:
    try:
        for table in _tables(path):
            numbered = enumerate(table, 1)
            for _, cells in islice(numbered, _HEADER_WITHIN_ROWS):
                if columns := _header(cells):
                    width = None if _is_workbook(path) else len(cells)
                    return _read_rows(Sheet(path.name), numbered, columns, width)
    except csv.Error as error:
        raise InputError(f"{path.name} is damaged ({error}). Save it again as CSV or xlsx.") from error
    except OSError as error:
        raise InputError(f"{path.name} could not be read: {error.strerror or error}.") from error
    raise UnrelatedTable(
        f"{path.name} has no header row with the column image and any of cin_grade, case and microns_per_pixel."
    )


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOK_SUFFIXES


def _tables(path: Path) -> list[SheetCells]:
    """A workbook's sheets, or a text file split at each of the usual separators: the header shows which is right."""
    if _is_workbook(path):
        return _workbook_tables(path)
    from charset_normalizer import from_path

    text = str(from_path(path, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"], threshold=1).best() or "")
    return [csv.reader(io.StringIO(text, newline=""), delimiter=mark, skipinitialspace=True) for mark in ",;\t|"]


def _workbook_tables(path: Path) -> list[SheetCells]:
    from openpyxl import load_workbook

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            tables = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
                tables.append([[_cell_text(cell.value, cell.number_format) for cell in row] for row in sheet.rows])
    except Exception as error:  # Given damaged bytes, the reader raises nearly every built-in kind.
        raise InputError(
            f"{path.name} is damaged, locked or not an xlsx file. Save it again as xlsx or CSV."
        ) from error
    return [iter(rows) for rows in tables]


def _cell_text(value: object, number_format: str | None) -> str:
    if isinstance(value, int | float) and value == int(value):
        # Excel keeps case 007 as the number 7, shown with three digits.
        return str(int(value)).zfill(len(number_format) if number_format and set(number_format) == {"0"} else 0)
    return "" if value is None else str(value)


def _header(cells: list[str]) -> dict[str, int]:
    """Where each of our columns is, if this row is the header. A column's own name beats another word for it."""
    names = [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]
    columns = {column: names.index(name) for name, column in reversed(_COLUMNS.items()) if name in names}
    return columns if "image" in columns and len(columns) > 1 else {}


def _read_rows(
    sheet: Sheet, rows: Iterator[tuple[int, list[str]]], columns: dict[str, int], width: int | None
) -> Sheet:
    for number, cells in rows:
        values = {name: typed_text(cells[place].strip()) for name, place in columns.items() if place < len(cells)}
        if not any(values.values()) or _header(cells):
            continue
        where = f"{sheet.name}, row {number}"
        if width and any(cell.strip() for cell in cells[width:]):
            sheet.failures.append(f"{where} has more cells than the header. Put quotes around a value with a comma.")
        elif not values.get("image"):
            sheet.failures.append(f"{where} names no image.")
        else:
            sheet.rows.append(Row(number, values["image"], _details(values, where, sheet.failures)))
    return sheet


def _details(values: dict[str, str], where: str, failures: list[str]) -> ImageDetails:
    values = {name: value for name, value in values.items() if value.casefold() not in _MISSING}
    grade = microns = None
    if "cin_grade" in values and (grade := parse_grade(values["cin_grade"])) is None:
        failures.append(f"{where}: “{values['cin_grade']}” is not a grade. Use one of {', '.join(Grade)} or LSIL.")
    if typed := values.get("microns_per_pixel"):
        try:
            microns = Scale(float(re.sub(r"\s*[µμu]m(/px)?$", "", typed).replace(",", "."))).microns_per_pixel
        except ValueError:
            failures.append(f"{where}: “{typed}” is not a number of microns per pixel, such as 0.5.")
        except InputError as error:
            failures.append(f"{where}: {error}")
    return ImageDetails(grade, values.get("case"), microns)
