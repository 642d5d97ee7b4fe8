"""The Models screen: retrain on approved truth, compare, and choose the model in use."""

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.grading.grader_section import grader_section
from epith_core.ui.models.model_upload import import_dialog
from epith_core.ui.models.model_view import model_buttons, model_card, model_choice, model_comparison
from epith_core.ui.models.shipped_models import shipped_models_table
from epith_core.ui.models.squamous_toggle import squamous_toggle
from epith_core.ui.models.training_curves import curves
from epith_core.ui.models.training_form import training_form
from epith_core.ui.widgets.job_panel import job_panel
from epith_core.ui.widgets.tabs import chosen_tab
from epith_core.workspace.models import current_model, list_models
from epith_core.workspace.predictions.model_speeds import queue_first_timing

if chosen_tab("Outlines", "CIN grades", key="models_tab") == "CIN grades":
    grader_section()
    st.stop()

current, models = current_model(workspace()), list_models(workspace())
squamous_toggle()
training_form(current)
queue_first_timing(workspace())
job_panel("train", "predict", "time-models", details=curves, refresh_seconds=2)

# A model that has just been trained or imported is the one to look at.
newest = current if models[-1].is_shipped else models[-1]
with st.container(border=True):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = model_choice(models, newest, current)
        model_buttons(chosen, current)
        if st.button("Import", icon=":material/upload:"):
            import_dialog()
    card, comparison = st.columns([2, 3], gap="large")
    with card:
        model_card(chosen)
    with comparison:
        model_comparison(chosen, [model for model in models if model != chosen], current)
shipped_models_table()
