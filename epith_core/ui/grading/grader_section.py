"""The CIN grader's section of the Models screen."""

from collections import Counter

import plotly.graph_objects as go
import streamlit as st

from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.grading.storage import Training
from epith_core.grading.validation import Validation
from epith_core.grading.verdict import figures, verdict
from epith_core.ui.context import workspace
from epith_core.ui.widgets.job_panel import job_panel
from epith_core.ui.widgets.text import counted, plain, show_error
from epith_core.workspace.grading.grader import graded_images, last_training
from epith_core.workspace.grading.job import queue_grader_training


def grader_section() -> None:
    st.caption(
        "Epith comes with no CIN grader. It learns one from the grades given in this workspace, and suggests grades "
        "on the Review screen only if it does clearly better than guessing. It is a research aid, not a diagnosis."
    )
    tally = Counter(image.grade for image in graded_images(workspace()))
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Train the CIN grader", disabled=not tally):
            queue_grader_training(workspace())
        listed = ", ".join(f"{tally[grade]:,} {grade}" for grade in Grade if tally[grade])
        st.markdown(f"Graded images: {listed}." if tally else "No image has a grade yet.")
    job_panel("train-grader")
    try:
        if training := last_training(workspace()):
            _show(training)
    except InputError as error:
        show_error(error)


def _show(training: Training) -> None:
    validation = training.validation
    (st.success if training.grader else st.warning)(verdict(validation))
    if validation.examples:
        with st.container(horizontal=True):
            for name, figure in figures(validation).items():
                st.metric(name, figure)
        st.plotly_chart(_confusion_figure(validation), width=460, config={"displayModeBar": False})
    grades, cases = counted(validation.examples, "grade"), counted(len(training.cases), "case")
    covered = (
        f"Trained on {training.trained_at:%Y-%m-%d at %H:%M} UTC. The figures cover {grades} from {cases}, "
        "each suggested by a grader that had not seen its case."
    )
    st.caption("  \n".join([covered, *map(plain, training.notices)]))


def _confusion_figure(validation: Validation) -> go.Figure:
    names = list(map(str, validation.scale))
    cells = {"z": validation.confusion, "x": names, "y": names, "texttemplate": "%{z}", "hoverinfo": "skip"}
    figure = go.Figure(go.Heatmap(**cells, colorscale="Purples", showscale=False, xgap=2, ygap=2))
    figure.update_xaxes(title="Suggested", side="top")
    figure.update_yaxes(title="Given", autorange="reversed")
    return figure.update_layout(height=280, dragmode=False, margin={"l": 0, "r": 0, "t": 0, "b": 0})
