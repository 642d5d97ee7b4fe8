"""The metrics table's columns in a reader's words."""

from typing import Any

import streamlit as st

METRIC_HEADINGS = {
    "jaccard": "Jaccard",
    "dice": "Dice",
    "pixel_accuracy": "Accuracy",
    "mean_iou": "Mean IoU",
    "fw_iou": "Weighted IoU",
    "precision": "Precision",
    "recall": "Recall",
}


def score_columns(labels: dict[str, str]) -> dict[str, Any]:
    return {name: st.column_config.NumberColumn(label, format="%.3f") for name, label in labels.items()}
