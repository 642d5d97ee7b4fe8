"""One model: switching to it, its card, and how it compares with another."""

from functools import partial

import streamlit as st

from epith_core.masks.files.names import safe_stem
from epith_core.ui.context import workspace
from epith_core.ui.metrics.headings import METRIC_HEADINGS, score_columns
from epith_core.ui.models.model_dialogs import delete_dialog, rename_dialog
from epith_core.ui.widgets.image_table import REVIEW_COLUMN, review_column
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.models import ModelEntry, shareable_content, switch_model
from epith_core.workspace.predictions.outlining import queue_prediction
from epith_core.workspace.training.comparison import Comparison, compare


def model_choice(models: list[ModelEntry], usual: ModelEntry, current: ModelEntry) -> ModelEntry:
    """The choice outlasts switching and renaming, but not the coming or going of a model."""
    labels = [f"{model.name} (in use)" if model == current else model.name for model in models]
    hashes = [model.content_hash for model in models]
    kept, last = f"model-among-{hash(tuple(hashes))}", hashes.index(usual.content_hash)
    index: int = st.selectbox(
        "Model",
        range(len(models)),
        st.session_state.get(kept, last),
        format_func=labels.__getitem__,
        key=f"{kept}-{hash(tuple(labels))}",
        width=260,
    )
    st.session_state[kept] = index
    return models[index]


def model_buttons(model: ModelEntry, current: ModelEntry) -> None:
    label = "In use" if model == current else "Use this model"
    st.button(label, type="primary", disabled=model == current, on_click=switch_model, args=(workspace(), model.name))
    file_name = safe_stem(f"{model.name}.model") + ".safetensors"
    st.download_button(
        "Export",
        partial(shareable_content, workspace(), model),
        file_name,
        on_click="ignore",
        icon=":material/download:",
    )
    if model.is_shipped:
        return
    if st.button("Rename", icon=":material/edit:"):
        rename_dialog(model)
    reason = "Switch to another model first." if model == current else None
    if st.button("Delete", icon=":material/delete:", disabled=model == current, help=reason):
        delete_dialog(model)


def model_card(model: ModelEntry) -> None:
    card = model.card
    versions = ", ".join(map(str, sorted(card.truth_versions)[:40])) + (" …" if len(card.truth_versions) > 40 else "")
    facts = {
        "Network": f"{card.architecture}, at {card.microns_per_pixel:g} µm/px",
        "Training": f"recipe {card.recipe}, seed {card.seed}, {card.steps:,} steps",
        "Began as": card.parent,
        "Data": card.description,
        "Truth version ids": versions,
        "Scores": "; ".join(
            f"{METRIC_HEADINGS.get(score.metric, score.metric)} {score.value:.3f} on {score.data} "
            f"({counted(score.image_count, 'image')})"
            for score in card.scores
        ),
    }
    st.markdown("\n\n".join(f"**{label}:** {plain(value)}" for label, value in facts.items() if value))


def model_comparison(model: ModelEntry, others: list[ModelEntry], current: ModelEntry) -> None:
    hashes = [other.content_hash for other in others]
    usual = next((hashes.index(each) for each in (model.compared_with, current.content_hash) if each in hashes), None)
    names = [other.name for other in others]
    name = st.selectbox("Compared with", names, usual, key=f"baseline-{model.content_hash}", width=260)
    if name is None:
        return
    comparison = compare(workspace(), model, others[names.index(name)])
    if comparison.unpredicted:
        label = f"Predict {counted(len(comparison.unpredicted), 'held-out image')} with both"
        st.button(label, key="predict-held-out", on_click=_predict_with_both, args=(comparison,))
    if comparison.unpredicted and comparison.images.empty:
        return
    conclusion, *details = map(plain, comparison.verdict())
    low, high = comparison.interval or (0, 0)
    (st.success if low > 0 else st.warning if high < 0 else st.info)(conclusion)
    st.markdown(" ".join(details))
    if not comparison.images.empty:
        columns = {
            REVIEW_COLUMN: review_column(
                "comparison_review", comparison.images.image_id.tolist(), [model.name] * len(comparison.images)
            ),
            "image": "Image, most worsened first",
            **score_columns({"baseline": "Dice before", "new": "Dice with this", "difference": "Difference"}),
        }
        rows = comparison.images.assign(**{REVIEW_COLUMN: "Review"})
        st.dataframe(rows[list(columns)], hide_index=True, column_config=columns)


def _predict_with_both(comparison: Comparison) -> None:
    for model in (comparison.new, comparison.baseline):
        queue_prediction(workspace(), comparison.unpredicted, model)
