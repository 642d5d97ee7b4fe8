"""The plot of any measure against the grade or another column. A click on a point opens its case."""

import html
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from epith_core.ui.server.links import open_review
from epith_core.ui.widgets.text import counted
from epith_core.workspace.images.own_tables import own_column_names
from epith_core.workspace.results.measures import HEADINGS, SUMMARY_HEADINGS, measures_with_values
from epith_core.workspace.results.plots import COLOURS, GRADE, MEDIAN_REACH, PictureKind, Plot, usual_measure

HEIGHT_PX = 320
MOST_POINTS_AS_SVG = 1000


def plot_section(cases: pd.DataFrame) -> tuple[str, str]:
    """Returns the columns that are plotted."""
    measures = measures_with_values(cases) or [usual_measure(cases)]
    groupings = {GRADE: "Grade"} | {name: name for name in own_column_names(cases)}
    groupings |= {name: HEADINGS[name] for name in measures}
    bar = st.container(horizontal=True, vertical_alignment="center")
    with bar:
        measure = _choice("Measure", {name: HEADINGS[name] for name in measures}, usual_measure(cases))
        st.markdown("against", width="content")
        against = _choice("Against", groupings, GRADE)
        st.space("stretch")
    plot = Plot.of(cases, measure, against)
    for kind in get_args(PictureKind):
        picture, file = partial(plot.picture, kind), f"epith-plot.{kind}"
        bar.download_button(kind.upper(), picture, file, on_click="ignore", icon=":material/download:")
    chart, beside = st.columns([3, 2])
    event = chart.plotly_chart(
        _figure(plot),
        height=HEIGHT_PX,
        key="results_plot",
        on_select="rerun",
        selection_mode="points",
        config={"displaylogo": False, "modeBarButtonsToRemove": ["toImage"]},
    )
    if image_ids := [point["customdata"] for point in event.selection.points if "customdata" in point]:
        open_review(int(image_ids[0]))
    if plot.groups is not None:
        columns = {
            name: st.column_config.NumberColumn(label, format="%.3g") for name, label in SUMMARY_HEADINGS.items()
        }
        # Streamlit keeps a column's width by its name, so a shared one would cut off the next grouping's values.
        group = f"by {against}"
        groups = plot.groups.set_axis(plot.groups.index.astype(str)).reset_index(names=group)
        headings = {group: plot.x_title, "cases": "Cases"}
        beside.dataframe(groups, hide_index=True, column_config=columns | headings, placeholder="")
    left_out = f" Left out for having no value: {counted(plot.left_out, 'case')}." if plot.left_out else ""
    beside.caption(f"Each point is a case. Click one to open its worst-graded image.{left_out}")
    return measure, against


def _choice(label: str, options: dict[str, str], usual: str) -> str:
    """Until the user chooses, it follows `usual`, which changes as figures come in."""
    key, chosen_key = f"results_{label}", f"results_{label}_chosen"
    chosen = st.session_state.get(chosen_key)
    wanted = chosen if chosen in options else usual
    if st.session_state.get(key) != wanted:
        st.session_state[key] = wanted
    choice: str = st.selectbox(
        label,
        options,
        format_func=options.__getitem__,
        key=key,
        on_change=lambda: st.session_state.update({chosen_key: st.session_state[key]}),
        label_visibility="collapsed",
        width=300,
    )
    return choice


def _figure(plot: Plot) -> go.Figure:
    """Plotly reads tags in its labels, so users' text is escaped."""
    figure, is_many = go.Figure(), len(plot.points) > MOST_POINTS_AS_SVG
    for outline, points in plot.points.groupby("outline"):
        (figure.add_scattergl if is_many else figure.add_scatter)(
            x=points.x.to_numpy(),
            y=points.y.to_numpy(),
            customdata=points.index.to_numpy(object),
            text=points.name.map(html.escape).to_numpy(),
            hovertemplate="%{text}<br>%{y:.4g}<extra></extra>",
            mode="markers",
            name=outline.capitalize(),
            marker={"color": COLOURS[outline], "size": 4 if is_many else 9, "opacity": 0.8},
        )
    x_axis: dict[str, object] = {"title": html.escape(plot.x_title), "zeroline": False}
    if plot.groups is not None:
        places = np.arange(len(plot.groups))
        figure.add_scatter(
            x=np.add.outer(places, [-MEDIAN_REACH, MEDIAN_REACH, np.nan]).ravel(),
            y=plot.groups["median"].to_numpy().repeat(3),
            mode="lines",
            name="Median",
            line={"color": "grey"},
            hoverinfo="skip",
        )
        names = [html.escape(name) for name in plot.groups.index]
        x_axis |= {"tickvals": places, "ticktext": names, "range": [-0.6, len(places) - 0.4]}
    return figure.update_layout(
        showlegend=True,
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis=x_axis,
        yaxis={"title": plot.y_title},
    )
