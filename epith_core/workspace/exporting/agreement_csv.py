"""The agreement CSV."""

from epith_core.workspace.agreement.figures import Figures
from epith_core.workspace.exporting.spreadsheet import csv_bytes


def agreement_csv(figures: Figures) -> bytes:
    table = figures.table()
    return csv_bytes(table.columns, table.to_numpy(object, na_value=None).tolist())
