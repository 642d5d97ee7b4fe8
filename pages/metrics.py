"""The Metrics screen: how well each model agrees with the approved truth."""

from functools import partial

import streamlit as st

from epith_core.ui.context import hides_prediction, workspace
from epith_core.ui.metrics.comparing import comparison
from epith_core.ui.metrics.headings import METRIC_HEADINGS
from epith_core.ui.metrics.per_image import per_image_table
from epith_core.ui.metrics.summary import summary
from epith_core.ui.review.outline import hiding_toggle
from epith_core.ui.widgets.job_panel import job_panel
from epith_core.ui.widgets.outstanding import predict_button
from epith_core.workspace.exporting.metrics_csv import metrics_csv
from epith_core.workspace.images.own_tables import own_column_names
from epith_core.workspace.models import current_model
from epith_core.workspace.report import evidence, metrics_table

if hides_prediction():
    st.info("The model's scores are hidden along with its outlines.")
    if not workspace().hides_model:
        hiding_toggle()
    st.stop()

table = metrics_table(workspace())
if table.empty:
    st.info("Metrics appear here once an image has a prediction and an approved truth.")
    st.page_link("pages/images.py", label="Add images", icon=":material/upload:")
    st.stop()

table = table.rename(columns={"evidence": "evidence (own)"})
own = own_column_names(table)
table["evidence"] = evidence(table)
scored = table[table.evidence.notna()]
models = sorted(scored.model.unique(), key=current_model(workspace()).name.__ne__)
groupings = {"": "All together", "cin_grade": "By grade"} | {name: f"By {name}" for name in own}
job_panel("predict")
with st.container(horizontal=True, vertical_alignment="center"):
    model = st.selectbox("Model", models, label_visibility="collapsed", width=240, placeholder="No scores")
    by = st.selectbox("Group", groupings, format_func=groupings.__getitem__, label_visibility="collapsed", width=180)
    metric = st.selectbox(
        "Metric",
        list(METRIC_HEADINGS),
        format_func=METRIC_HEADINGS.__getitem__,
        label_visibility="collapsed",
        width=180,
    )
    st.space("stretch")
    predict_button()
    st.download_button(
        "Download CSV",
        partial(metrics_csv, workspace()),
        "epith-metrics.csv",
        "text/csv",
        on_click="ignore",
        type="primary",
        icon=":material/download:",
    )

if model is None:
    st.info("No prediction has met an approved truth yet. Approve an outline in Review, or import masks.")
else:
    summary(scored[scored.model == model], metric, by, key="metrics_model")
    comparison(scored, model, metric, by)
st.markdown("**Each image, worst first**")
per_image_table(table, metric, own)
