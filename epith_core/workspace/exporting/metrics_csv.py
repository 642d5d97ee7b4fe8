"""The metrics CSV."""

from epith_core.store.images import ImageFilter
from epith_core.workspace.exporting.spreadsheet import csv_bytes
from epith_core.workspace.home import Workspace
from epith_core.workspace.report import metrics_table


def metrics_csv(workspace: Workspace, wanted: ImageFilter | None = None) -> bytes:
    table = metrics_table(workspace, wanted)
    return csv_bytes(table.columns, table.to_numpy(object, na_value=None).tolist())
