"""One model: switching to it, its card, and how it compares with another."""

import streamlit as st

from epith_core.masks.files.names import safe_stem
from epith_core.ui.context import workspace
from epith_core.ui.metrics.headings import METRIC_HEADINGS, score_columns
from epith_core.ui.widgets.image_table import REVIEW_COLUMN, review_column
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.models import ModelEntry, switch_model
from epith_core.workspace.predictions.outlining import queue_prediction
from epith_core.workspace.training.comparison import Comparison, compare


def model_buttons(model: ModelEntry, current: ModelEntry) -> None:
    label = "In use" if model == current else "Use this model"
    st.button(label, type="primary", disabled=model == current, on_click=switch_model, args=(workspace(), model.name))
    file_name = safe_stem(f"{model.name}.model") + ".safetensors"
    st.download_button("Export", model.path.read_bytes, file_name, on_click="ignore", icon=":material/download:")


def model_card(model: ModelEntry) -> None:
    card = model.card
    versions = ", ".join(map(str, card.truth_versions[:40])) + (" …" if len(card.truth_versions) > 40 else "")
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
        st.button(label, on_click=_predict_with_both, args=(comparison,))
    if comparison.unpredicted and comparison.images.empty:
        return
    conclusion, *details = map(plain, comparison.verdict())
    low, high = comparison.interval or (0, 0)
    (st.success if low > 0 else st.warning if high < 0 else st.info)(conclusion)
    st.markdown(" ".join(details))
    if not comparison.images.empty:
        columns = {
            REVIEW_COLUMN: review_column("comparison_review", comparison.images.image_id.tolist()),
            "image": "Image, most worsened first",
            **score_columns({"baseline": "Dice before", "new": "Dice with this", "difference": "Difference"}),
        }
        rows = comparison.images.assign(**{REVIEW_COLUMN: "Review"})
        st.dataframe(rows[list(columns)], hide_index=True, column_config=columns)


def _predict_with_both(comparison: Comparison) -> None:
    for model in (comparison.new, comparison.baseline):
        queue_prediction(workspace(), comparison.unpredicted, model)
