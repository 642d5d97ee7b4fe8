"""The filter that the Images list, the review queue and exports share within a browser session."""

from typing import Any

import streamlit as st

from epith_core.grading.grades import Grade
from epith_core.store.images import NO_GRADE, ImageFilter, ImageStatus, Order
from epith_core.ui.context import workspace
from epith_core.ui.widgets.own_filters import chosen_own_values, own_filters
from epith_core.workspace.readings.study import has_several_readers

ORDER_NAMES = {
    Order.NEWEST: "Latest import first",
    Order.IMPORTED: "Oldest first",
    Order.NAME: "By name",
    Order.LEAST_SURE: "Least sure first",
}
KEPT: dict[str, Any] = {"persist_state": "session", "label_visibility": "collapsed"}


def current_filter() -> ImageFilter:
    state = st.session_state
    return ImageFilter(
        state.get("filter_search", ""),
        tuple(state.get("filter_statuses", ())),
        tuple(state.get("filter_grades", ())),
        state.get("filter_order", Order.NEWEST),
        chosen_own_values(),
    )


def filter_bar(*, ordered: bool = True) -> ImageFilter:
    search, statuses, grades, own, order = st.columns([3, 2, 2, 2, 2])
    search.text_input("Search", key="filter_search", placeholder="Name or case", icon=":material/search:", **KEPT)
    can_be_disputed = not workspace().is_blind and has_several_readers(workspace())
    choices = [status for status in ImageStatus if can_be_disputed or status != ImageStatus.DISPUTED]
    statuses.multiselect(
        "Status", choices, key="filter_statuses", placeholder="Any status", format_func=str.capitalize, **KEPT
    )
    grades.multiselect("Grade", [*map(str, Grade), NO_GRADE], key="filter_grades", placeholder="Any grade", **KEPT)
    with own:
        own_filters()
    if ordered:
        with order:
            order_box()
    return current_filter()


def order_box() -> None:
    blinding = workspace().blinding
    if blinding and blinding.shuffles:
        return
    st.selectbox("Order", ORDER_NAMES, key="filter_order", format_func=ORDER_NAMES.__getitem__, **KEPT)
