"""The Images screen: add images, and find the ones to review."""

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.images.listing import image_list
from epith_core.ui.images.scale_dialog import doubtful_scales_notice
from epith_core.ui.images.table import image_table
from epith_core.ui.importing.import_form import import_form, is_plan_shown, sample_button
from epith_core.ui.widgets.filters import filter_bar
from epith_core.ui.widgets.job_panel import job_panel, wait_for_new_jobs
from epith_core.ui.widgets.outstanding import predict_button
from epith_core.workspace.images.library import list_images

wait_for_new_jobs("import", "predict")
has_images = bool(list_images(workspace(), limit=1))

welcome = st.container()
if not workspace().is_blind:
    with st.expander("Add images", expanded=not has_images, icon=":material/upload:"):
        import_form()
# On a laptop, a plan needs the room to show its Import button.
if not has_images and not is_plan_shown():
    welcome.subheader("Start with your H&E pictures or slides")
    welcome.markdown("Epith outlines their epithelium. You then correct the outlines, give grades and export metrics.")
job_panel("import", "predict", "check-scales")

if has_images:
    doubtful_scales_notice()
    with st.container(horizontal=True):
        views = {"Thumbnails": image_list, "Table": image_table}
        view = st.segmented_control(
            "View",
            views,
            default="Thumbnails",
            required=True,
            key="images_view",
            persist_state="session",
            label_visibility="collapsed",
        )
        predict_button()
    views[view](filter_bar())
elif not workspace().is_blind:
    sample_button()
