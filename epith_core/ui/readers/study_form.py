"""The Readers screen: whether the readers work together or independently, and what is hidden from them."""

from dataclasses import replace

import streamlit as st

from epith_core.errors import InputError
from epith_core.ui.context import reviewer, vouched_name, workspace
from epith_core.ui.widgets.text import show_error
from epith_core.workspace.readings.people import known_names
from epith_core.workspace.readings.study import Study, current_study, save_study

WAYS = {
    False: ("Together", "Everyone sees everything, and the latest approval is the truth."),
    True: (
        "Independently",
        "A reader sees nothing of anyone else's work. Where the readings differ, a lead makes a consensus.",
    ),
}


def study_form() -> None:
    saved = current_study(workspace())
    st.subheader("Reading with colleagues", anchor=False)
    # A form that another lead has overtaken starts again from what she saved.
    key = f"study-{hash(saved)}"
    independent = st.radio(
        "The readers work",
        list(WAYS),
        int(saved.independent),
        format_func=lambda way: WAYS[way][0],
        captions=[caption for _, caption in WAYS.values()],
        key=f"{key}-way",
    )
    with st.container():
        wanted = _conditions(saved, key) if independent else replace(saved, independent=False)
    with st.container():
        if saved.independent and not independent:
            st.warning("Every reader will see the others' readings, and the study cannot be made blind again.")
        elif not wanted.is_led_by(reviewer()):
            st.warning("You are not among the leads, so you will no longer be able to open this screen.")
    if st.button("Save", type="primary", key="study-save"):
        try:
            save_study(workspace(), wanted)
        except InputError as error:
            show_error(error)
        else:
            st.session_state.study_saved = True
            st.rerun()
    if st.session_state.pop("study_saved", False):
        st.success(f"Saved. The readers work {WAYS[saved.independent][0].lower()}.")


def _conditions(saved: Study, key: str) -> Study:
    is_vouched = vouched_name() is not None
    leads = st.multiselect(
        "Leads",
        list(dict.fromkeys([*saved.leads, reviewer(), *known_names(workspace())])),
        saved.leads or [reviewer()],
        accept_new_options=True,
        placeholder="Type an e-mail address" if is_vouched else "Type a name",
        help="They see everything, add and delete images, train models, and settle disputes.",
        key=f"{key}-leads",
    )
    study = Study(
        True,
        tuple(lead.lower() if is_vouched else lead for lead in leads),
        st.checkbox("Hide the model's outline and suggestions", saved.hides_model, key=f"{key}-model"),
        st.checkbox("Hide file names, cases and sheets' other columns", saved.hides_names, key=f"{key}-names"),
        st.checkbox("Shuffle the order for each reader", saved.shuffles, key=f"{key}-shuffle"),
    )
    if not is_vouched:
        st.caption("Anyone can type any name, so blindness rests on honesty. Signing in at a provider enforces it.")
    return study
