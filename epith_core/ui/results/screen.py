"""The Results screen: the study's measures by case and by image, plotted and in tables."""

from functools import partial

import streamlit as st

from epith_core.store.images import ImageFilter
from epith_core.ui.context import reviewer, workspace
from epith_core.ui.results.plot import plot_section
from epith_core.ui.results.table import results_table
from epith_core.ui.widgets.filters import filter_bar
from epith_core.ui.widgets.job_panel import job_panel
from epith_core.ui.widgets.outstanding import predict_button
from epith_core.ui.widgets.text import counted
from epith_core.workspace import jobs
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import list_images
from epith_core.workspace.readings.study import as_chosen_by
from epith_core.workspace.results.html_report import report_html
from epith_core.workspace.results.measuring import JOB_KIND, queue_results
from epith_core.workspace.results.tables import Results

BY_CASE, BY_IMAGE = "By case", "By image"


def results_screen() -> None:
    seen = as_chosen_by(workspace(), reviewer())
    if not list_images(seen, limit=1):
        st.info("Results appear here once an image has a prediction or an approved truth.")
        st.page_link("pages/images.py", label="Add images", icon=":material/upload:")
        return
    wanted = filter_bar(ordered=False)
    # Before the results are read, so that a job which ends meanwhile has the page drawn again.
    job_panel(JOB_KIND, "predict")
    results = Results(seen, wanted, whole_cases=True)
    with st.container():
        _keep_measured(seen, results, wanted)
    if results.cases.empty:
        st.caption("No image matches.")
        return
    measure, against = plot_section(results.cases)
    bar = st.container(horizontal=True, vertical_alignment="center")
    with bar:
        rows = st.segmented_control(
            "Rows",
            [BY_CASE, BY_IMAGE],
            default=BY_CASE,
            required=True,
            key="results_rows",
            persist_state="session",
            label_visibility="collapsed",
        )
    if rows == BY_CASE:
        results_table(results.cases, "cases", measure, bar)
    else:
        images = (results if wanted.lets_all_through else Results(seen, wanted)).images
        results_table(images, "images", measure, bar)
    with bar:
        _report_button(seen, wanted, measure, against)
    if not wanted.lets_all_through:
        st.caption("A case counts with all its images if any of them matches.")


def _keep_measured(seen: Workspace, results: Results, wanted: ImageFilter) -> None:
    """Measuring starts unasked, but not again for the images of a job that was cancelled or could not do them."""
    tried: set[int] = st.session_state.setdefault("results_tried", set())
    unmeasured = set(results.unmeasured_ids)
    if not any(job.state in jobs.ACTIVE for job in jobs.open_jobs(seen, JOB_KIND)):
        tried &= unmeasured
        if unmeasured - tried or (unmeasured and st.button(f"Measure {counted(len(unmeasured), 'more image')}")):
            tried |= unmeasured
            queue_results(seen, wanted)
            st.rerun()
    if results.without_outline:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                f"With no outline, and so no figures: {counted(results.without_outline, 'image')}.", width="content"
            )
            predict_button()


def _report_button(seen: Workspace, wanted: ImageFilter, measure: str, against: str) -> None:
    with st.popover("Report", icon=":material/description:", type="primary"):
        st.caption(
            "One page to print or send: the cohort, this plot, the agreement, the model's scores and the methods."
        )
        names = not st.checkbox(
            "Leave names out", help="Of cases, files and readers, and your columns but the one plotted."
        )
        st.download_button(
            "Download the report",
            partial(report_html, seen, wanted, measure=measure, against=against, with_names=names),
            "epith-report.html",
            "text/html",
            on_click="ignore",
            icon=":material/download:",
        )
