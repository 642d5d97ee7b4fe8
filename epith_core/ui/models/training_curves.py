"""A training job's live curves."""

import plotly.graph_objects as go
import streamlit as st

from epith_core.store.tables import Job

CHARTS = {
    "Loss": {"training_loss": "Training", "validation_loss": "Held out"},
    "Jaccard on held-out crops": {"validation_jaccard": "Held out"},
}
COLOURS = {"Training": "#8d8d99", "Held out": "#3b82c4"}


def curves(job: Job) -> None:
    if not (points := job.result.get("curve")):
        return
    minutes = [point["seconds"] / 60 for point in points]
    for column, (title, lines) in zip(st.columns(len(CHARTS)), CHARTS.items(), strict=True):
        figure = go.Figure(layout={"xaxis_title": "Minutes", "yaxis_title": title, "margin": dict.fromkeys("lrtb", 0)})
        for field, name in lines.items():
            figure.add_scatter(x=minutes, y=[point[field] for point in points], name=name, line_color=COLOURS[name])
        column.plotly_chart(figure, height=200, key=f"curve-{job.id}-{title}", config={"displayModeBar": False})
