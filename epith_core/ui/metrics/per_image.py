"""Each image's metrics, worst first."""

import pandas as pd
import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.metrics.headings import METRIC_HEADINGS, score_columns
from epith_core.ui.widgets.image_table import REVIEW_COLUMN, review_column
from epith_core.workspace.models import list_models


def per_image_table(table: pd.DataFrame, metric: str, own: list[str]) -> None:
    """`own` names the user's columns."""
    usable = {model.content_hash: model.name for model in list_models(workspace())}
    rows = table.sort_values(metric, kind="stable").assign(**{REVIEW_COLUMN: "Review"}).reset_index(drop=True)
    columns = {
        REVIEW_COLUMN: review_column(
            "metrics_review", rows.image_id.tolist(), list(map(usable.get, rows.model_sha256))
        ),
        "image": "Image",
        "case": "Case",
        "model": "Model",
        "cin_grade": "Grade",
        **score_columns(METRIC_HEADINGS),
        "evidence": "Evidence",
        "truth_version": "Truth version",
        "scale_origin": "Scale",
        **{name: name for name in own},
    }
    st.dataframe(rows[list(columns)], hide_index=True, placeholder="", column_config=columns)
