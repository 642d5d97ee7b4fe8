"""The measurements' section of the Export screen."""

import streamlit as st

from epith_core.store.images import ImageFilter
from epith_core.store.tables import Image
from epith_core.ui.context import workspace
from epith_core.ui.job_panel import job_panel
from epith_core.ui.text import counted
from epith_core.workspace.grading.batch import Batch, measurements_csv
from epith_core.workspace.grading.measuring import is_measured
from epith_core.workspace.grading.measuring_job import queue_measuring
from epith_core.workspace.library import list_images


def measurements_section(wanted: ImageFilter) -> None:
    st.caption(
        "A row for each segment of epithelium, with its thickness and its nuclear, stain and texture measures by "
        "third. The approved truth is measured, or else the prediction."
    )
    subjects = Batch(workspace(), (each.image for each in list_images(workspace(), wanted))).subjects
    ready: list[Image] = []
    waiting: list[Image] = []
    for subject in subjects:
        (ready if is_measured(workspace(), subject) else waiting).append(subject.image)
    with st.container(horizontal=True):
        if waiting and st.button(f"Measure {counted(len(waiting), 'image')}"):
            queue_measuring(workspace(), waiting)
        st.download_button(
            f"Download measurements{f' of {len(ready):,} of {len(subjects):,} images' if ready and waiting else ''}",
            lambda: measurements_csv(workspace(), Batch(workspace(), ready)),
            "epith-measurements.csv",
            "text/csv",
            on_click="ignore",
            icon=":material/download:",
            disabled=not ready,
        )
    job_panel("measure")
