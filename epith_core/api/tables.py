"""A workspace's tables as DataFrames."""

import os
from pathlib import Path
from typing import Self

import pandas as pd

from epith_core.errors import MissingError
from epith_core.workspace.home import DATABASE_FILE, Workspace, default_home
from epith_core.workspace.images.own_tables import with_numbers
from epith_core.workspace.report import metrics_table


class WorkspaceTables:
    """Each table has the columns of its CSV, and is made afresh when asked for. The app may be running meanwhile."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        home = default_home() if folder is None else Path(folder).expanduser()
        if not (home.is_dir() if os.environ.get("EPITH_DATABASE_URL") else (home / DATABASE_FILE).is_file()):
            raise MissingError(f"There is no workspace in {home}. Import some images first, or name another folder.")
        self._workspace = Workspace.existing(home)

    def metrics(self) -> pd.DataFrame:
        """A row for each image and model, with its scores against the truth."""
        return with_numbers(metrics_table(self._workspace))

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Epith's workspace in {self._workspace.home}>"
