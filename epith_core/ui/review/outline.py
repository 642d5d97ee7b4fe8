"""The Outline tab: which prediction is shown, how it is cleaned up, and how well it agrees with the truth."""

import streamlit as st

from epith_core.masks.metrics import Confusion
from epith_core.masks.raster import Raster
from epith_core.store.tables import Image, Job, StoredPrediction
from epith_core.ui.context import reviewer, workspace
from epith_core.ui.metrics.headings import METRIC_HEADINGS
from epith_core.ui.review.blind import is_blind
from epith_core.ui.review.visit import OpenImage
from epith_core.ui.widgets.text import plain
from epith_core.workspace import jobs
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction, saved_settings
from epith_core.workspace.predictions.outlining import queue_prediction
from epith_core.workspace.readings.drafts import DraftState
from epith_core.workspace.review.scene import Scene, Shown

SAVED = "saved"
CLEAN_UPS = {
    SAVED: "The model's own",
    "default": "Drop specks, fill pinholes",
    "none": "None",
    "epithnet": "EpithNet: largest, Bézier-smoothed",
    "breast-unet": "Breast U-Net: drop specks, dilate",
}


def scene_for(image: Image) -> Scene:
    """With the current model's prediction, at the settings chosen here."""
    prediction = None if is_blind() else find_prediction(workspace(), image.id, current_model(workspace()).content_hash)
    preset = st.session_state.get("clean_up", SAVED)
    shown = Shown(
        image.id,
        image.content_hash,
        reviewer(),
        prediction.id if prediction else None,
        None if preset == SAVED else preset,
        st.session_state.get(_threshold_key(current_model(workspace()).content_hash)),
    )
    return Scene(workspace(), shown, image, prediction)


def prediction_job(scene: Scene, opened: OpenImage) -> Job | None:
    """The job that outlines an image which lacks a prediction. The first call queues it."""
    if scene.prediction is not None or is_blind():
        return None
    model = current_model(workspace())
    key = model.content_hash, scene.image.working_microns_per_pixel
    if key not in opened.jobs:
        opened.jobs[key] = queue_prediction(workspace(), [opened.id], model, urgent=True).id
    return jobs.get_job(workspace(), opened.jobs[key])


def outline_tab(scene: Scene, draft: DraftState, mask: Raster, opened: OpenImage, job: Job | None) -> None:
    if (predicted := scene.predicted()) and scene.prediction:
        if draft.origin is not None:
            _metrics(opened.agreement.count(predicted, mask), draft, scene.prediction)
        _settings(scene, scene.prediction)
    elif job and job.state in jobs.ACTIVE:
        st.caption(f"{plain(job.title)}…")
        st.button("Stop", on_click=jobs.cancel, args=(workspace(), job.id))
    elif job:
        reasons = job.result.get("failures") or [job.message if job.state == jobs.State.FAILED else ""]
        st.warning(f"This image was not outlined. {plain(' '.join(reasons))}")
        st.button("Outline it now", on_click=opened.jobs.clear)
    st.toggle(
        "Hide the prediction",
        key="blind",
        bind="query-params",
        help="For a truth that owes nothing to the model: your outline starts from nothing.",
    )
    st.caption(_provenance(scene))


def _metrics(counts: Confusion, draft: DraftState, prediction: StoredPrediction) -> None:
    if not sum(counts):
        st.caption("Scores appear once some of this image is marked as reviewed.")
        return
    scores = counts.scores()
    cells = "".join(
        f"<div><dt>{label}</dt><dd>{'–' if scores[name] is None else f'{scores[name]:.3f}'}</dd></div>"
        for name, label in METRIC_HEADINGS.items()
    )
    st.html(f"<dl class='review-metrics'>{cells}</dl>")
    against = "your draft" if draft.can_undo else "the approved truth"
    flattered = draft.origin is not None and draft.origin.model_name == prediction.model_name
    st.caption(f"Against {against}{', which began as this prediction' if flattered else ''}.")


def _settings(scene: Scene, prediction: StoredPrediction) -> None:
    saved, key = saved_settings(prediction), _threshold_key(prediction.model_hash)

    def reset() -> None:
        st.session_state.update({key: saved.threshold, "clean_up": SAVED})

    st.session_state.setdefault(key, saved.threshold)
    st.session_state.setdefault("clean_up", SAVED)
    st.slider("Threshold", 0.01, 0.99, step=0.01, key=key, persist_state="session")
    st.selectbox("Clean-up", CLEAN_UPS, format_func=CLEAN_UPS.__getitem__, key="clean_up", persist_state="session")
    if scene.settings(prediction) != saved:
        st.caption("The Metrics screen and exports keep to the model's own settings.")
        st.button("Back to the model's settings", on_click=reset, width="stretch")


def _provenance(scene: Scene) -> str:
    image, prediction = scene.image, scene.prediction
    ran = f"Outlined by {plain(prediction.model_name)} on {plain(prediction.device)}. " if prediction else ""
    if image.microns_per_pixel is not None:
        return f"{ran}{image.microns_per_pixel:.3g} µm per pixel."
    magnification = f"×{10 / image.working_microns_per_pixel:g}"
    source = f"taken as {magnification}" if image.magnification else f"{magnification} is assumed"
    return f"{ran}Not calibrated: {source}, and lengths are in pixels."


def _threshold_key(model_hash: str) -> str:
    return f"threshold_{model_hash[:16]}"
