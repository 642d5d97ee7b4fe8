"""The summary table and box plot, of one model or of two side by side."""

import html

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from epith_core.grading.grades import BY_SEVERITY
from epith_core.store.images import NO_GRADE
from epith_core.ui.metrics.headings import METRIC_HEADINGS, score_columns
from epith_core.workspace.images.own_columns import NOT_GIVEN, in_order
from epith_core.workspace.report import FROM_PREDICTION, INDEPENDENT, TRAINED_ON, summarise

EVIDENCE_COLOURS = {INDEPENDENT: "#3b82c4", FROM_PREDICTION: "#e0912f", TRAINED_ON: "#8d8d99"}
GRADE_ORDER = [*map(str, BY_SEVERITY), NO_GRADE]
STATISTIC_NAMES = {"median": "Median", "mean": "Mean", "std": "SD"}
MOST_POINTS = 400


def summary(scored: pd.DataFrame, metric: str, by: str | None = None, *, key: str) -> None:
    """`scored` is the metrics table's rows that have a score, with their `evidence`. `by` is a column to group by."""
    # Streamlit keeps a column's width by its name, so each grouping has its own. No user's heading ends in a space.
    group = f"by {by} "
    groups = ["model", group] if by else ["model"]
    scored = scored.assign(evidence=pd.Categorical(scored.evidence, list(EVIDENCE_COLOURS)))
    if by:
        order = GRADE_ORDER if by == "cin_grade" else [*in_order(set(scored[by].dropna()) - {NOT_GIVEN}), NOT_GIVEN]
        scored[group] = pd.Categorical(scored[by].fillna(order[-1]), order)
    scored = scored.sort_values(groups)
    figures = summarise(scored, [*groups, "evidence"])
    plot, table = st.columns([1, 2])
    plot.plotly_chart(_box_plot(scored, metric, groups), height=320, key=key, config={"displaylogo": False})
    table.dataframe(
        figures.assign(statistic=figures.statistic.map(STATISTIC_NAMES)),
        hide_index=True,
        placeholder="",
        column_order=[*groups, "evidence", "images", "statistic", *METRIC_HEADINGS, "with_dice", "missed"],
        column_config={
            "model": st.column_config.Column("Model", width=_width_px(scored.model)),
            group: "Grade" if by == "cin_grade" else by,
            "evidence": "Evidence",
            "statistic": "",
            "images": "Images",
            "with_dice": st.column_config.Column("With a Dice", help="It is undefined where both masks are empty."),
            "missed": st.column_config.Column("Missed", help="There is epithelium, and none was predicted."),
            **score_columns(METRIC_HEADINGS),
        },
    )
    table.caption(
        f"Images: {scored.image_id.nunique():,}. Missed altogether: {scored.missed.sum():,}. A score is flattered if "
        "the model was trained on the case, or if the truth began as its own prediction, so those are shown apart."
    )


def _width_px(names: pd.Series) -> int:
    """Left to Streamlit, the column would stay as narrow as it was for the last model."""
    return 20 + 7 * max(5, *map(len, names.unique()))


def _box_plot(scored: pd.DataFrame, metric: str, groups: list[str]) -> go.Figure:
    shown = groups[1:] if len(groups) > 1 and scored.model.nunique() == 1 else groups
    # Plotly reads tags in its labels.
    labels = scored[shown[0]].astype(str).map(html.escape)
    if len(shown) > 1:
        labels += "<br>" + scored[shown[1]].astype(str).map(html.escape)
    figure = go.Figure()
    for evidence, rows in scored.groupby("evidence"):
        figure.add_box(
            x=labels[rows.index].to_numpy(),
            y=rows[metric].to_numpy(),
            text=rows.image.map(html.escape).to_numpy(),
            name=evidence,
            marker={"color": EVIDENCE_COLOURS[evidence], "size": 4},
            boxpoints="all" if len(scored) <= MOST_POINTS else "outliers",
            pointpos=0,
        )
    return figure.update_layout(
        boxmode="group",
        modebar={"orientation": "v"},  # Along the top, it would cover the legend.
        showlegend=True,
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis={"type": "category", "categoryarray": labels.unique().tolist()},
        yaxis={"title": METRIC_HEADINGS[metric]},
    )
