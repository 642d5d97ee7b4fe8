"""The figures of the Agreement screen."""

import pandas as pd
import streamlit as st

from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.agreement.figures import (
    FOUR_GRADES,
    HOW_GRADES_COUNT,
    LABEL_DICE,
    THREE_TIERS,
    Figures,
    GradeScale,
    Pair,
)
from epith_core.workspace.agreement.statistics import METHOD, in_words

SCALE_NAMES = {"Four grades": FOUR_GRADES, "Normal, LSIL, HSIL": THREE_TIERS}


def pairs_table(figures: Figures, scale: GradeScale) -> None:
    rows = [
        {
            "Readers": f"{pair.first} and {pair.second}",
            "Dice of the outlines": in_words(pair.estimates["dice"]),
            "Cohen's kappa": in_words(pair.estimates[f"{scale.prefix}kappa"]),
            "Quadratic weighted kappa": in_words(pair.estimates[f"{scale.prefix}weighted_kappa"]),
            "Both blind": f"{pair.counts['blind_images']:,} of {pair.counts['images']:,}",
        }
        for pair in figures.pairs
    ]
    _text_table(rows)
    if figures.panel:
        of_panel = in_words(figures.of_panel[f"fleiss_{scale.prefix}kappa"]) or "no image is on this scale"
        st.markdown(f"**Fleiss' kappa** of {plain(', '.join(figures.panel))}: {of_panel}")
    if shared := max(pair.counts["from_prediction_images"] for pair in figures.pairs):
        st.caption(
            f":orange[On up to {counted(shared, 'image')}, both outlines of a pair began as a prediction, which "
            "flatters their Dice.] A study can hide the model."
        )
    st.caption(f"{METHOD} {HOW_GRADES_COUNT}")
    _labels_table(figures.pairs)


def _labels_table(pairs: list[Pair]) -> None:
    used = {grade: name for grade, name in LABEL_DICE.items() if any(pair.estimates[name].images for pair in pairs)}
    if not used:
        return
    st.markdown("**Dice of the labels, pixel by pixel**")
    _text_table(
        [
            {"Label": grade, **{f"{pair.first} and {pair.second}": in_words(pair.estimates[name]) for pair in pairs}}
            for grade, name in used.items()
        ]
    )
    st.caption("Over the images on which both readers have labelled grades, and at least one has used that label.")


def grade_table(pairs: list[Pair]) -> None:
    st.markdown("**Grade against grade**")
    names = {f"{pair.first} (rows) and {pair.second}": pair for pair in pairs if pair.counts["graded_images"]}
    if not names:
        st.caption("No image has been graded by two readers.")
        return
    pair = names[st.selectbox("Pair", names, key="agreement-pair", label_visibility="collapsed")]
    # As numbers, the counts would stand at the right of their columns, nearer to the next grade's heading.
    st.table(pd.DataFrame(pair.grade_table).astype(str))


def model_section(figures: Figures) -> None:
    st.markdown("**Is the model as close to us as we are to each other?**")
    if not figures.model_pairs:
        st.caption("The current model has not outlined any image that two readers have.")
        return
    st.markdown(_answer(figures))
    headings = {"dice": f"Dice with {figures.model_pairs[0].second}", "flattered_dice": "Where it is flattered"}
    shown = [name for name in headings if any(pair.estimates[name].images for pair in figures.model_pairs)]
    _text_table(
        [
            {"Reader": pair.first, **{headings[name]: in_words(pair.estimates[name]) for name in shown}}
            for pair in figures.model_pairs
        ]
    )
    st.caption(
        "The model is flattered where a reading began as its prediction, or it was trained on the case. It is compared "
        "on outlines only."
    )


def _answer(figures: Figures) -> str:
    model, difference = figures.model, figures.model.difference
    if difference.value is None:
        return "No image can tell, as none has a Dice that does not flatter the model."
    if difference.low is None or difference.high is None:
        verdict = "One case is too few to tell."
    elif difference.low <= 0 <= difference.high:
        verdict = "These images show no clear difference."
    else:
        verdict = "**No**, it is further from the readers." if difference.high < 0 else "**Yes**, it is even closer."
    return (
        f"{verdict} Dice among the readers is {model.among_readers.value:.2f}, and {model.with_model.value:.2f} with "
        f"the model on the same images: a difference of {in_words(difference, '+')}."
    )


def _text_table(rows: list[dict[str, str]]) -> None:
    """Streamlit reads its cells and headings as Markdown."""
    st.table(pd.DataFrame(rows).map(plain).rename(columns=plain), hide_index=True)
