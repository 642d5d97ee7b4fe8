"""A DataFrame as CSV or as a workbook. In neither does users' text become a formula."""

import io

import pandas as pd

from epith_core.workspace.exporting.spreadsheet import csv_bytes
from epith_core.workspace.images.own_tables import with_numbers


def table_csv(table: pd.DataFrame) -> bytes:
    return csv_bytes(table.columns, _rows(table))


def table_xlsx(table: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    def cell_of(value: object) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"
        return cell

    book, file = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet("Epith")
    sheet.freeze_panes = "B2"
    for row in [list(table.columns), *_rows(with_numbers(table))]:
        sheet.append(list(map(cell_of, row)))
    book.save(file)
    return file.getvalue()


def table_file(table: pd.DataFrame, name: str) -> bytes:
    """A workbook if the name ends in .xlsx."""
    return table_xlsx(table) if name.lower().endswith(".xlsx") else table_csv(table)


def _rows(table: pd.DataFrame) -> list[list[object]]:
    return list(table.to_numpy(object, na_value=None).tolist())
