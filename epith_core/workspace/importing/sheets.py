"""Label sheets: a row for each image or case, with its grade, case, scale, and any columns of the user's own."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path

from epith_core.errors import InputError
from epith_core.grading.grades import Grade, parse_grade
from epith_core.scale import Scale
from epith_core.workspace.exporting.spreadsheet import typed_text
from epith_core.workspace.importing.sheet_cells import WORKBOOK_SUFFIXES, CellRow, text_lines, text_rows, worksheets
from epith_core.workspace.importing.sheet_columns import (
    Column,
    Meaning,
    columns_of,
    heading_key,
    is_header,
    may_hold_other_diagnoses,
)

_HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-"}
_FORMULA_ERROR = re.compile(r"#[^\W\d_][\w/]*[!?]|Err:\d{3}|#{3,}")
_BARE_NUMBER = re.compile(r"[123]|i{1,3}|2[/-]3", re.IGNORECASE)


@dataclass(frozen=True)
class ImageDetails:
    grade: Grade | None = None
    case: str | None = None
    microns_per_pixel: float | None = None
    own_columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    number: int
    """The row's number as a spreadsheet shows it."""
    image: str
    """Empty in a sheet of cases."""
    details: ImageDetails


@dataclass
class Sheet:
    """A text file, or one worksheet."""

    name: str
    columns: list[Column] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """A line for each cell that was refused. The rest of its row still counts."""
    unused_because: str = ""
    is_of_cases: bool = False


def read_sheets(path: Path, chosen: Mapping[str, Meaning] | None = None) -> list[Sheet]:
    chosen = chosen or {}
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        filled = [each for each in worksheets(path) if each.rows]
        names = [f"{path.name}, sheet {each.title}" if len(filled) > 1 else path.name for each in filled]
        return [
            Sheet(name, unused_because="is hidden") if each.is_hidden else _read(name, each.rows, chosen, is_text=False)
            for name, each in zip(names, filled, strict=True)
        ] or [Sheet(path.name, unused_because="is empty")]
    try:
        lines = text_lines(path)
    except OSError as error:
        raise InputError(f"{path.name} could not be read: {error.strerror or error}.") from error

    def fit(separator: str) -> tuple[bool, bool, int]:
        _, columns = _header(list(islice(text_rows(lines, separator), _HEADER_WITHIN_ROWS)), chosen)
        return is_header(columns), is_header(columns, of=Meaning.CASE), len(columns)

    return [_read(path.name, list(text_rows(lines, max(_SEPARATORS, key=fit))), chosen, is_text=True)]


def _header(rows: list[CellRow], chosen: Mapping[str, Meaning]) -> tuple[int, list[Column]]:
    """The header's place and its columns. Failing one, the first row that might be, for the user to explain."""
    tried = [columns_of(row.cells or [], chosen) for row in rows[:_HEADER_WITHIN_ROWS]]
    # A line above the table, such as "File: biopsies", has only one of our words.
    places = [place for least in (2, 1) for place, each in enumerate(tried) if is_header(each, least_known=least)]
    places += [place for place, each in enumerate(tried) if is_header(each, of=Meaning.CASE)]
    places += [place for place, each in enumerate(tried) if sum(bool(column.heading) for column in each) > 1]
    return (places[0], tried[places[0]]) if places else (0, [])


def _read(name: str, rows: list[CellRow], chosen: Mapping[str, Meaning], *, is_text: bool) -> Sheet:
    start, columns = _header(rows, chosen)
    if not (is_header(columns) or is_header(columns, of=Meaning.CASE)):
        reason = "has no header row with the column image, or case, and another (see --column)"
        return Sheet(name, columns, unused_because=reason)
    body = rows[start + 1 :]
    chosen = {**_other_diagnoses(columns, body, chosen), **chosen}
    columns = columns_of(rows[start].cells or [], chosen)
    sheet = Sheet(name, list(columns), is_of_cases=not is_header(columns))
    for number, cells in body:
        where = f"{name}, row {number}"
        if cells is None:
            sheet.failures.append(f'{where} opens a quotation (") and never closes it.')
        elif _repeats_header(cells, columns, chosen):
            columns = columns_of(cells, chosen)
            sheet.columns += [column for column in columns if column not in sheet.columns]
        elif is_text and any(cell.strip() for cell in cells[len(columns) :]):
            sheet.failures.append(f"{where} has more cells than the header. Put quotes around a value with a comma.")
        elif any(cell.strip() for cell in cells):
            _add_row(sheet, number, zip(columns, cells, strict=False))
    return sheet


def _other_diagnoses(columns: list[Column], body: list[CellRow], chosen: Mapping[str, Meaning]) -> dict[str, Meaning]:
    """A column such as "Diagnosis" is the user's own if most of it is not CIN grades."""
    first_table = list(takewhile(lambda row: not _repeats_header(row.cells or [], columns, chosen), body))
    for place, column in enumerate(columns):
        is_chosen = heading_key(column.heading) in map(heading_key, chosen)
        if column.meaning == Meaning.GRADE and may_hold_other_diagnoses(column.heading) and not is_chosen:
            cells = ("".join((row.cells or [])[place : place + 1]).strip() for row in first_table)
            texts = [text for text in cells if text.casefold() not in _MISSING]
            if sum(parse_grade(text) is not None for text in texts) * 2 < len(texts):
                return {each.heading: Meaning.OWN for each in columns if may_hold_other_diagnoses(each.heading)}
    return {}


def _repeats_header(cells: list[str], columns: list[Column], chosen: Mapping[str, Meaning]) -> bool:
    # No file is named like a heading, so a row that names one needs no closer look.
    if any(
        each.meaning == Meaning.IMAGE and re.search(r"\d|\.\w", cell)
        for each, cell in zip(columns, cells, strict=False)
    ):
        return False
    again = columns_of(cells, chosen)
    if not is_header(columns):
        return set(again) == set(columns)
    return is_header(again) and (is_header(again, least_known=2) or set(again) == set(columns))


def _add_row(sheet: Sheet, number: int, cells: Iterable[tuple[Column, str]]) -> None:
    where, image, details = f"{sheet.name}, row {number}", "", ImageDetails()
    for column, cell in cells:
        text = typed_text(cell.strip())
        if column.meaning == Meaning.IMAGE:
            image = text
        elif column.meaning != Meaning.LEFT_OUT:
            try:
                details = _with_cell(details, column, text)
            except InputError as error:
                sheet.failures.append(f"{where}: {error}")
    if details.case if sheet.is_of_cases else image:
        sheet.rows.append(Row(number, image, details))
    else:
        sheet.failures.append(f"{where} names no {'case' if sheet.is_of_cases else 'image'}.")


def _with_cell(details: ImageDetails, column: Column, text: str) -> ImageDetails:
    if not text or (column.meaning != Meaning.OWN and text.casefold() in _MISSING):
        return details
    if _FORMULA_ERROR.fullmatch(text):
        raise InputError(f"{column.heading} holds the error {text}. Mend its formula.")
    match column.meaning:
        case Meaning.GRADE:
            return replace(details, grade=_grade(text, column.heading))
        case Meaning.CASE:
            return replace(details, case=text)
        case Meaning.MICRONS:
            return replace(details, microns_per_pixel=_microns(text))
        case _:
            return replace(details, own_columns={**details.own_columns, column.heading: text})


def _grade(text: str, heading: str) -> Grade:
    is_cin_number = heading_key(heading) == "cin" and _BARE_NUMBER.fullmatch(text)
    if grade := parse_grade(f"CIN {text}" if is_cin_number else text):
        return grade
    raise InputError(f"“{text}” is not a grade. Use one of {', '.join(Grade)} or LSIL.")


def _microns(text: str) -> float | None:
    try:
        return Scale(float(re.sub(r"\s*[µμu]m(/px)?$", "", text).replace(",", "."))).microns_per_pixel
    except ValueError as error:
        raise InputError(f"“{text}” is not a number of microns per pixel, such as 0.5.") from error
