"""The offer to predict the images that the current model has not seen."""

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace import jobs
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import count_lacking, queue_prediction


def predict_button() -> None:
    model = current_model(workspace())
    busy = any(job.state in jobs.ACTIVE for job in jobs.open_jobs(workspace(), "import", "predict"))
    if not (busy or workspace().hides_model) and (lacking := count_lacking(workspace(), model)):
        label = f"Predict {counted(lacking, 'more image')} with {plain(model.name)}"
        if st.button(label, icon=":material/play_arrow:"):
            queue_prediction(workspace())
            st.rerun()
