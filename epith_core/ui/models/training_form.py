"""The button that trains, with its settings out of the way."""

from itertools import count

import streamlit as st

from epith_core.errors import EpithError
from epith_core.networks.card import COLOUR_SPACES
from epith_core.networks.shipped import ACCURATE_MODEL, DEFAULT_MODEL
from epith_core.scale import COARSEST_MICRONS_PER_PIXEL, FINEST_MICRONS_PER_PIXEL
from epith_core.training.recipes import LOSSES, RECIPES
from epith_core.ui.context import workspace
from epith_core.ui.widgets.text import plain, show_error
from epith_core.workspace.models import MAX_NAME_LENGTH, ModelEntry, list_models
from epith_core.workspace.training.comparison import MIN_CASES
from epith_core.workspace.training.job import names_in_training, queue_training
from epith_core.workspace.training.request import DEFAULT_MINUTES, TrainingRequest, training_data

AS_RECIPE = "As the recipe"


def training_form(current: ModelEntry) -> None:
    data = training_data(workspace())
    if not data.train:
        st.info("Approve some outlines, or import images with masks. The model can then learn from them.")
        return
    too_few = f" Judging the result takes {MIN_CASES} held-out cases, so there are too few yet."
    st.caption(data.describe() + (too_few if data.held_out_cases < MIN_CASES else ""))
    names = [model.name for model in list_models(workspace())]
    taken = names_in_training(workspace()) | set(names)
    free_name = next(name for number in count(1) if (name := f"my-model-{number}") not in taken)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the new model", free_name, MAX_NAME_LENGTH, width=240)
        parent = st.selectbox(
            "Start from",
            names,
            names.index(ACCURATE_MODEL if current.name == DEFAULT_MODEL else current.name),
            help=f"The new model is as quick or as slow as this one. {ACCURATE_MODEL} learns most from few images.",
            width=200,
        )
        minutes = st.number_input("Minutes", 0.05, 10_000.0, DEFAULT_MINUTES, 1.0, "%g", width=130)
        start = st.container(width="content")
    with st.expander("Advanced"), st.grid(4):
        recipe = st.selectbox("Recipe", list(RECIPES), None, placeholder="Fine-tune a model")
        loss = st.selectbox("Loss", LOSSES, None, placeholder=AS_RECIPE)
        colours = st.multiselect(
            "Colour spaces", COLOUR_SPACES, format_func=str.upper, placeholder=AS_RECIPE, disabled=recipe is None
        )
        rate = st.number_input("Learning rate", 1e-7, 10.0, None, 1e-4, "%g", placeholder=AS_RECIPE)
        scale = st.number_input(
            "Model's microns per pixel",
            FINEST_MICRONS_PER_PIXEL,
            COARSEST_MICRONS_PER_PIXEL,
            None,
            format="%g",
            placeholder=AS_RECIPE,
        )
        darkness = st.number_input(
            "Least darkness",
            0.0,
            1.0,
            None,
            placeholder=AS_RECIPE,
            help="Paler epithelium counts as other; 0 is white.",
        )
        seed = st.number_input("Seed", 0, 2**31, 0)
    if start.button("Train a new network" if recipe else f"Fine-tune {plain(parent)}", type="primary"):
        try:
            settings = (recipe, minutes, seed, loss, colours if recipe else None, rate, scale, darkness)
            queue_training(workspace(), TrainingRequest(name.strip(), current.name if recipe else parent, *settings))
        except EpithError as error:
            show_error(error)
        else:
            st.rerun()
