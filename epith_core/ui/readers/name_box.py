"""The reviewer's name, at the top of every screen. Unless a provider vouches for it, it belongs to the tab."""

from pathlib import Path

import streamlit as st

from epith_core.errors import InputError
from epith_core.ui.context import NOBODY, access, page_visitor, reviewer, vouched_name, whole_workspace
from epith_core.ui.widgets.text import plain
from epith_core.workspace.readings import people
from epith_core.workspace.readings.study import current_study

STYLE = Path(__file__).with_name("name_box.css")
BOX, KEEPER = "reviewer_field", "name-keeper"
KEEPER_SCRIPT = """
export default function ({ data, setStateValue }) {
  const { key } = data;
  if (data.name) sessionStorage.setItem(key, data.name);
  if (data.name && data.was_typed) localStorage.setItem(key, data.name);
  const kept = { tab: sessionStorage.getItem(key), browser: localStorage.getItem(key), at: Date.now() };
  if (data.asks) setStateValue("kept", kept);
}
"""


def name_box() -> None:
    """Afterwards `reviewer()` is known, or else the page must wait for the tab's or the reader's answer."""
    state = st.session_state
    kept = state.get(KEEPER, {}).get("kept")
    if not reviewer():
        state.reviewer = _name_of_new_session(kept)
    # Setting it on every run would wipe a name that is being typed.
    if reviewer() and state.get(BOX) != reviewer():
        state[BOX] = reviewer()
    must_ask = not reviewer() and kept is not None
    with st.container(key="name-question" if must_ask else "name-box"):
        st.html(STYLE)
        if must_ask:
            st.subheader("What is your name?", anchor=False)
            st.caption("It goes on your outlines and grades. This tab will remember it.")
        is_fixed = vouched_name() is not None
        shown = st.text_input(
            "Reviewer", key=BOX, on_change=_rename, max_chars=people.MAX_NAME_LENGTH, disabled=is_fixed
        )
        if must_ask:
            st.button("Continue", type="primary")
        elif not reviewer():
            # After a restart of the server, the box still has it.
            state.reviewer = _usable(shown)
        data = {"name": reviewer(), "was_typed": state.pop("name_typed", False), "asks": not (reviewer() or kept)}
        # A name ends with its sign-in, or the next person at this browser would work under it.
        data["key"] = "epith-reviewer" + (f":{visitor.key}" if (visitor := page_visitor()) else "")
        keeper = st.components.v2.component("epith_name_keeper", js=KEEPER_SCRIPT)
        keeper(key=KEEPER, data=data, on_kept_change=lambda: None)


def _name_of_new_session(kept: dict[str, str | None] | None) -> str:
    """Someone who works alone is never asked. Among several, nobody is taken for another."""
    workspace = whole_workspace()
    if kept and (name := _usable(kept["tab"])):
        return name
    if current_study(workspace).independent:
        return NOBODY
    if kept and (name := _usable(kept["browser"])):
        return name
    is_alone = access().is_personal and not people.is_shared(workspace)
    # Once a name has been typed, this tab may have one that is not the default.
    return people.default_reviewer(workspace) if is_alone and (kept or not people.has_people(workspace)) else NOBODY


def _usable(name: str | None) -> str:
    try:
        return people.checked_name(name or NOBODY)
    except InputError:
        return NOBODY


def _rename() -> None:
    workspace, state = whole_workspace(), st.session_state
    if not state[BOX].strip():
        return
    try:
        state.reviewer, state.name_typed = people.introduce(workspace, state[BOX]), True
    except InputError as error:
        st.toast(plain(error))
        return
    if access().is_personal and not people.is_shared(workspace):
        workspace.save_setting(people.REVIEWER_SETTING, state.reviewer)
