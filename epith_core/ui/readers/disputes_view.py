"""The images of the Agreement screen, most disputed first, and accepting those on which the readers agree."""

import numpy as np
import pandas as pd
import streamlit as st

from epith_core.ui.context import reviewer, workspace
from epith_core.ui.widgets.image_table import REVIEW_COLUMN, review_column
from epith_core.ui.widgets.job_panel import job_panel
from epith_core.ui.widgets.text import counted
from epith_core.workspace import jobs
from epith_core.workspace.agreement.comparison import Comparison
from epith_core.workspace.agreement.disputes import Acceptance, close_accords, queue_acceptance, ranked_images

CLOSE_DICE = 0.9


def disputes_section(comparison: Comparison) -> None:
    ranked = ranked_images(comparison)
    st.markdown(f"**Images, most disputed first**: {ranked.disputed.sum():,} of {len(ranked):,} need a consensus")
    with st.container():
        if ranked.disputed.any() and ranked.outlines.max() > 1:
            _accepting(comparison, ranked)
    job_panel("accept-agreed", "predict")
    grades = {f"grade-{place}": comparison.grades[ranked.index, place] for place in range(len(comparison.readers))}
    state = np.select([ranked.disputed, ranked.has_consensus], ["Disputed", "Consensus"], "Not disputed")
    rows = ranked.assign(**{REVIEW_COLUMN: "Open"}, state=state, **grades).reset_index(drop=True)
    columns = {
        REVIEW_COLUMN: review_column("agreement_review", rows.id.tolist(), consensus=True),
        "name": "Image",
        "case": "Case",
        "state": "State",
        **dict(zip(grades, comparison.readers, strict=True)),
        "lowest_dice": st.column_config.NumberColumn("Lowest Dice", format="%.3f"),
    }
    st.dataframe(rows[list(columns)], hide_index=True, placeholder="", column_config=columns, key="disputes")


def _accepting(comparison: Comparison, ranked: pd.DataFrame) -> None:
    most = int(ranked.outlines.max())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        least_dice = st.select_slider(
            "Same grade, and a Dice of at least", np.arange(50, 101) / 100, CLOSE_DICE, key="close-dice", width=260
        )
        readers = range(most, 1, -1)
        least = st.selectbox("Outlined by at least", readers, format_func="{} readers".format, width=160, key="least")
        accords = close_accords(comparison, ranked, float(least_dice), least)
        images = counted(len(accords), "image")
        is_busy = any(job.state in jobs.ACTIVE for job in jobs.open_jobs(workspace(), "accept-agreed"))
        # The click is for the images that were counted on the button, not for those that agree by the time it arrives.
        st.button(
            f"Accept the majority on {images}",
            on_click=queue_acceptance,
            args=(workspace(), Acceptance(reviewer(), tuple(accords)), f"Accepting the majority on {images}"),
            disabled=is_busy or not accords,
            key="accept-agreed",
        )
