"""Two models on the images that both were scored on."""

import pandas as pd
import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.metrics.headings import METRIC_HEADINGS
from epith_core.ui.metrics.summary import summary
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace import jobs
from epith_core.workspace.metrics.over_cases import MIN_CASES, CaseMean
from epith_core.workspace.metrics.paired import Pairing
from epith_core.workspace.models import list_models
from epith_core.workspace.predictions.outlining import lacking_prediction, queue_prediction
from epith_core.workspace.report import INDEPENDENT


def comparison(scored: pd.DataFrame, model: str, metric: str, by: str | None) -> None:
    others = [name for name in scored.model.unique() if name != model]
    if not others:
        return
    bar = st.container(horizontal=True, vertical_alignment="center")
    with bar:
        st.markdown(f"**{plain(model)} compared with**", width="content")
        other = st.selectbox("Compared with", others, label_visibility="collapsed", width=240)
    pairing = Pairing.of(scored, model, other, metric)
    bar.caption(f"On the {counted(len(pairing.first), 'image')} for which both have a score.")
    with bar:
        _offer_the_rest(pairing.unshared, (model, other))
    with st.container():
        for evidence, difference in pairing.differences(metric).items():
            line = plain(f"{evidence} · {_in_words(difference, model, other, METRIC_HEADINGS[metric])}")
            (st.info if evidence == INDEPENDENT else st.caption)(line)
    with st.container():
        if len(pairing.first):
            summary(pd.concat([pairing.first, pairing.second], ignore_index=True), metric, by, key="metrics_pair")


def _in_words(difference: CaseMean, model: str, other: str, metric: str) -> str:
    gap = f"the mean difference in {metric} is {difference.mean:+.3f}"
    basis = f"{counted(difference.images, 'image')} of {counted(difference.cases, 'case')}"
    if difference.interval is None:
        return f"For {model} minus {other}, {gap} ({basis}). It takes {MIN_CASES} cases to judge which is better."
    low, high = difference.interval
    return f"{model} {difference.finding} {other}: {gap} (95% interval {low:+.3f} to {high:+.3f}; {basis})."


def _offer_the_rest(image_ids: list[int], names: tuple[str, str]) -> None:
    """An earlier release's model has scores, but can no longer predict."""
    if not image_ids or any(job.state in jobs.ACTIVE for job in jobs.open_jobs(workspace(), "predict")):
        return
    for model in list_models(workspace()):
        if model.name in names and (lacking := lacking_prediction(workspace(), model, image_ids)):
            label = f"Predict the other {counted(len(lacking), 'image')} with {plain(model.name)}"
            if st.button(label, icon=":material/play_arrow:"):
                queue_prediction(workspace(), [image.id for image in lacking], model)
                st.rerun()
