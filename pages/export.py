"""The Export screen."""

from functools import partial

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.exporting.export_form import download_link, masks_form
from epith_core.ui.readers.whose import export_source
from epith_core.ui.widgets.filters import filter_bar
from epith_core.ui.widgets.job_panel import job_panel
from epith_core.ui.widgets.text import counted
from epith_core.workspace.exporting.downloads import EXPORT_KINDS, remove_dismissed
from epith_core.workspace.exporting.measurements_csv import queue_measurements
from epith_core.workspace.exporting.metrics_csv import metrics_csv
from epith_core.workspace.images.library import image_ids

remove_dismissed(workspace())
total = len(image_ids(workspace()))
if not total:
    st.info("There is nothing to export yet. Add some images first.")
    st.page_link("pages/images.py", label="Go to Images", icon=":material/arrow_forward:")
    st.stop()

wanted = filter_bar(ordered=False)
with st.container():
    seen = export_source()
count = len(image_ids(seen, wanted))
st.caption(
    f"Exports cover all {counted(total, 'image')}."
    if count == total
    else f"Exports cover the {count:,} of {total:,} images that match."
)

masks, metrics = st.columns([2, 1])
with masks, st.container(border=True):
    st.subheader("Masks and pictures", anchor=False)
    masks_form(seen, wanted, count)
with metrics, st.container(border=True):
    st.subheader("Metrics", anchor=False)
    st.caption("A row for each image and model, with its case, grade and scores. It opens in Excel.")
    st.download_button(
        "Download CSV",
        partial(metrics_csv, seen, wanted),
        "epith-metrics.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
        disabled=not count,
    )
with metrics, st.container(border=True):
    st.subheader("Measurements", anchor=False)
    st.caption("A row for each segment of the truth, or else of the prediction: its thickness, nuclei and texture.")
    if st.button("Export measurements", disabled=not count):
        queue_measurements(seen, wanted, f"Measurements of {counted(count, 'image')}")
with metrics:
    st.page_link("pages/results.py", label="Tables by image and case, and the report", icon=":material/arrow_forward:")
with masks:
    job_panel(*EXPORT_KINDS, "predict", details=download_link)
