"""A table of results, with its downloads."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from epith_core.ui.widgets.image_table import REVIEW_COLUMN, review_column
from epith_core.workspace.exporting.table_files import table_file
from epith_core.workspace.images.own_tables import own_column_names, with_numbers
from epith_core.workspace.results.measures import HEADINGS, main_measures, measures_with_values

_FIRST = {"image": "Image", "case": "Case", "cin_grade": "Grade", "images": "Images", "outline": "Rests on"}
_LAST = {"region": "Region", "incomplete": "Incomplete", "model": "Model"}


def results_table(table: pd.DataFrame, name: str, plotted: str, bar: DeltaGenerator) -> None:
    """`bar` takes its buttons."""
    shows_all = bar.toggle("Every measure", key="results_every", persist_state="session")
    bar.space("stretch")
    for label, file in (("CSV", f"epith-{name}.csv"), ("Excel", f"epith-{name}.xlsx")):
        bar.download_button(
            label, partial(table_file, table, file), file, on_click="ignore", icon=":material/download:"
        )
    measures = measures_with_values(table) if shows_all else dict.fromkeys([plotted, *main_measures(table)])
    is_by_case = "image_id" not in table
    columns: dict[str, Any] = {
        REVIEW_COLUMN: review_column("results_review", (table.index if is_by_case else table.image_id).tolist()),
        **{column: label for column, label in _FIRST.items() if column in table},
        **{
            column: st.column_config.NumberColumn(
                HEADINGS[column], format="%.4g" if table[column].dtype == float else "%d"
            )
            for column in measures
        },
        **_LAST,
        **{column: column for column in own_column_names(table)},
    }
    rows = with_numbers(table).assign(**{REVIEW_COLUMN: "Review"})
    if is_by_case:
        rows["case"] = rows.case.fillna(rows.image_names)
    st.dataframe(rows[list(columns)], hide_index=True, placeholder="", column_config=columns)
