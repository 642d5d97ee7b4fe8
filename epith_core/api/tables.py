"""A workspace's tables as DataFrames."""

import os
import warnings
from pathlib import Path
from typing import Self

import pandas as pd

from epith_core.store.images import ImageFilter
from epith_core.workspace.exporting.measurements_csv import measurement_rows
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.own_tables import with_numbers
from epith_core.workspace.report import metrics_table
from epith_core.workspace.results.measuring import measure_results
from epith_core.workspace.results.tables import Results


class WorkspaceTables:
    """Each table has the columns of its CSV, and is made afresh when asked for. The app may be running meanwhile."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self._workspace = Workspace.existing(None if folder is None else Path(folder).expanduser())

    def images(self) -> pd.DataFrame:
        """A row for each image, with its areas, thickness and nuclear measures. What is new is measured first."""
        return with_numbers(self._results().images)

    def cases(self) -> pd.DataFrame:
        """A row for each case, with its worst grade, summed areas, and means weighted by length."""
        return with_numbers(self._results().cases).reset_index(drop=True)

    def measurements(self) -> pd.DataFrame:
        """A row for each segment of epithelium."""
        header, rows, failures, _ = measurement_rows(self._workspace, ImageFilter())
        _warn(failures)
        return pd.DataFrame(rows, columns=header)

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

    def _results(self) -> Results:
        _warn(measure_results(self._workspace))
        return Results(self._workspace)


def _warn(failures: list[str]) -> None:
    for line in failures:
        warnings.warn(line, stacklevel=2)
