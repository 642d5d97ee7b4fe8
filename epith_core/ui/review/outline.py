"""The Outline tab: which prediction is shown, how it is cleaned up, and how well it agrees with the truth."""

import streamlit as st

from epith_core.masks.metrics import Confusion
from epith_core.networks.shipped import ACCURATE_MODEL
from epith_core.store.tables import StoredPrediction
from epith_core.ui.context import hides_prediction, reviewer, workspace
from epith_core.ui.metrics.headings import METRIC_HEADINGS
from epith_core.ui.viewer.buttons import model_button
from epith_core.ui.widgets.text import plain
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import saved_settings
from epith_core.workspace.readings.drafts import DraftState
from epith_core.workspace.readings.people import hide_prediction
from epith_core.workspace.review.running_score import RunningScore
from epith_core.workspace.review.scene import Scene

SAVED = "saved"
CLEAN_UPS = {
    SAVED: "The model's own",
    "default": "Drop specks, fill pinholes",
    "none": "None",
    "epithnet": "EpithNet: largest, Bézier-smoothed",
    "breast-unet": "Breast U-Net: drop specks, dilate",
}


def chosen_preset() -> str | None:
    preset: str = st.session_state.get("clean_up", SAVED)
    return None if preset == SAVED else preset


def chosen_thresholds() -> dict[str, float]:
    """By the model's hash, where the reviewer has moved the slider."""
    thresholds: dict[str, float] = st.session_state.setdefault("thresholds", {})
    return thresholds


def outline_tab(scene: Scene | None, model_name: str | None) -> None:
    # Containers keep each widget in its place, and so keep its focus, whatever is drawn above it.
    with st.container():
        if scene and scene.prediction and (draft := scene.desk.state()).origin and (predicted := scene.predicted()):
            score: RunningScore = st.session_state.setdefault("running_score", RunningScore())
            _metrics(score.count(predicted, scene.compared_outline()), draft, scene.prediction)
    with st.container():
        if scene and scene.prediction:
            _settings(scene, scene.prediction)
    if workspace().hides_model:
        st.caption("This study hides the model's outline.")
    else:
        hiding_toggle()
    if scene and not hides_prediction():
        _models(scene, model_name)
    if scene and not scene.image.scale.is_calibrated:
        st.caption("Not calibrated, so lengths are in pixels.")


def hiding_toggle() -> None:
    """The choice is the reader's own, on every screen and in every tab."""
    st.session_state.hides_prediction = hides_prediction()
    st.toggle(
        "Hide the prediction",
        key="hides_prediction",
        on_change=lambda: hide_prediction(workspace(), reviewer(), st.session_state.hides_prediction),
        help="For a truth that owes nothing to the model. Colleagues' outlines that began as one are hidden too.",
    )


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
    against = "your draft" if draft.can_undo else "the majority" if draft.is_majority else "the approved outline"
    flattered = draft.origin is not None and draft.origin.model_name == prediction.model_name
    st.caption(f"Against {against}{', which began as this prediction' if flattered else ''}.")


def _settings(scene: Scene, prediction: StoredPrediction) -> None:
    saved, key = saved_settings(prediction), f"threshold_{prediction.model_hash[:16]}"

    def choose() -> None:
        chosen_thresholds()[prediction.model_hash] = st.session_state[key]

    def reset() -> None:
        chosen_thresholds().pop(prediction.model_hash, None)
        st.session_state.update({key: saved.threshold, "clean_up": SAVED})

    st.session_state.setdefault(key, saved.threshold)
    st.session_state.setdefault("clean_up", SAVED)
    st.slider("Threshold", 0.01, 0.99, step=0.01, key=key, on_change=choose, persist_state="session")
    st.selectbox("Clean-up", CLEAN_UPS, format_func=CLEAN_UPS.__getitem__, key="clean_up", persist_state="session")
    if scene.settings(prediction) != saved:
        st.caption("The Metrics screen and exports keep to the model's own settings.")
        st.button("Back to the model's settings", on_click=reset, width="stretch")


def _models(scene: Scene, model_name: str | None) -> None:
    usual = current_model(workspace()).name
    if model_name not in (usual, None):
        model_button(f"Back to {usual}", scene.image.id, None)
    elif usual != ACCURATE_MODEL:
        model_button("Outline with the accurate model", scene.image.id, ACCURATE_MODEL)
    if scene.prediction:
        what = "Squamous epithelium only, outlined" if scene.prediction.squamous_only else "Outlined"
        st.caption(f"{what} by {plain(scene.prediction.model_name)} on {plain(scene.prediction.device)}.")
