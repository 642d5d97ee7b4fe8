"""The Agreement screen: how well the readers agree, and where they do not."""

from functools import partial

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.readers.agreement_view import SCALE_NAMES, grade_table, model_section, pairs_table
from epith_core.ui.readers.disputes_view import disputes_section
from epith_core.ui.widgets.outstanding import predict_button
from epith_core.workspace.agreement.comparison import Comparison
from epith_core.workspace.agreement.figures import Figures
from epith_core.workspace.exporting.agreement_csv import agreement_csv
from epith_core.workspace.readings.people import progress_of_readers

with st.spinner("Comparing the outlines"):
    comparison = Comparison.of(workspace())
figures = Figures.of(comparison)

with st.container(horizontal=True, vertical_alignment="center"):
    scale = st.segmented_control(
        "Scale", SCALE_NAMES, default="Four grades", required=True, label_visibility="collapsed"
    )
    counts = ", ".join(f"{count:,} by {name}" for name, count in progress_of_readers(workspace()).items())
    st.text(f"Images read: {counts or 'none'}", width="stretch")
    st.download_button(
        "Download CSV",
        partial(agreement_csv, figures),
        "epith-agreement.csv",
        "text/csv",
        on_click="ignore",
        type="primary",
        icon=":material/download:",
        disabled=not figures.pairs,
    )
if not figures.pairs:
    st.info("Agreement appears here once two readers have outlined or graded the same image.")
    st.stop()

pairs_table(figures, SCALE_NAMES[scale])
left, right = st.columns([2, 3], gap="large")
with left:
    grade_table(figures.pairs)
with right:
    model_section(figures)
    predict_button()
disputes_section(comparison)
