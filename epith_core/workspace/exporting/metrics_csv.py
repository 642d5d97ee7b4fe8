"""The metrics CSV."""

from epith_core.store.images import ImageFilter
from epith_core.workspace.exporting.table_files import table_csv
from epith_core.workspace.home import Workspace
from epith_core.workspace.report import metrics_table


def metrics_csv(workspace: Workspace, wanted: ImageFilter | None = None) -> bytes:
    return table_csv(metrics_table(workspace, wanted))
