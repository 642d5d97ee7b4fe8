"""The button that trains, with its settings out of the way."""

from itertools import count

import streamlit as st

from epith_core.errors import EpithError, InputError
from epith_core.networks.card import COLOUR_SPACES
from epith_core.networks.shipped import ACCURATE_MODEL, DEFAULT_MODEL
from epith_core.training.recipes import LOSSES, RECIPES
from epith_core.ui.context import workspace
from epith_core.ui.widgets.numbers import number_box
from epith_core.ui.widgets.text import plain, show_error
from epith_core.workspace.metrics.over_cases import MIN_CASES
from epith_core.workspace.models import MAX_NAME_LENGTH, ModelEntry, list_models
from epith_core.workspace.training.job import names_in_training, queue_training
from epith_core.workspace.training.request import DEFAULT_MINUTES, TrainingRequest, training_data

AS_RECIPE = "As the recipe"
NAME_KEY, STARTED_KEY = "training-name", "training-started"


def training_form(current: ModelEntry) -> None:
    data = training_data(workspace())
    if not data.train:
        st.info("Approve some outlines, or import images with masks. The model can then learn from them.")
        return
    too_few = f" Judging the result takes {MIN_CASES} held-out cases, so there are too few yet."
    st.caption(data.describe() + (too_few if data.held_out_cases < MIN_CASES else ""))
    names = [model.name for model in list_models(workspace())]
    _suggest_name(names)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the new model", max_chars=MAX_NAME_LENGTH, key=NAME_KEY, width=240).strip()
        parent = st.selectbox(
            "Start from",
            names,
            names.index(ACCURATE_MODEL if current.name == DEFAULT_MODEL else current.name),
            key=f"training-parent-{current.name}",
            help=f"The new model is as quick or as slow as this one. {ACCURATE_MODEL} learns most from few images.",
            width=200,
        )
        minutes = number_box("Minutes", "training-minutes", DEFAULT_MINUTES, width=130)
        start = st.container(width="content")
    with st.expander("Advanced"), st.grid(4):
        recipe = st.selectbox("Recipe", list(RECIPES), None, key="training-recipe", placeholder="Fine-tune a model")
        loss = st.selectbox("Loss", LOSSES, None, key="training-loss", placeholder=AS_RECIPE)
        colours = st.multiselect(
            "Colour spaces",
            COLOUR_SPACES,
            format_func=str.upper,
            key="training-colours",
            placeholder=AS_RECIPE,
            disabled=recipe is None,
        )
        rate = number_box("Learning rate", "training-rate", step=1e-4, placeholder=AS_RECIPE)
        scale = number_box("Model's microns per pixel", "training-scale", step=0.25, placeholder=AS_RECIPE)
        paler = "Paler epithelium counts as other; 0 is white."
        darkness = number_box("Least darkness", "training-darkness", step=0.01, placeholder=AS_RECIPE, help=paler)
        seed = number_box("Seed", "training-seed", placeholder="0") or 0.0
    label = "Train a new network" if recipe else f"Fine-tune {plain(parent)}"
    if start.button(label, type="primary", key="training-start") and not _is_second_click(name):
        try:
            if minutes is None:
                raise InputError("Type the number of minutes to train for.")
            if not seed.is_integer():
                raise InputError(f"The seed must be a whole number, not {seed:g}.")
            settings = (recipe, minutes, int(seed), loss, colours if recipe else None, rate, scale, darkness)
            request = TrainingRequest(name, current.name if recipe else parent, *settings)
            st.session_state[STARTED_KEY] = queue_training(workspace(), request).parameters["request"]["name"]
        except EpithError as error:
            show_error(error)


def _suggest_name(model_names: list[str]) -> None:
    """The box keeps its name while that is being trained, so that a double click cannot start a second training."""
    started, training = st.session_state.get(STARTED_KEY), names_in_training(workspace())
    has_finished = started in model_names and started not in training
    if has_finished:
        del st.session_state[STARTED_KEY]
    if NAME_KEY not in st.session_state or (has_finished and st.session_state[NAME_KEY].strip() == started):
        taken = training | set(model_names)
        st.session_state[NAME_KEY] = next(name for number in count(1) if (name := f"my-model-{number}") not in taken)


def _is_second_click(name: str) -> bool:
    if is_repeated := name == st.session_state.get(STARTED_KEY) and name in names_in_training(workspace()):
        st.caption(f"{plain(name)} is being trained. Type another name to train one more.")
    return is_repeated
