"""The filter that the Images list, the review queue and exports share within a browser session."""

import streamlit as st

from epith_core.grading.grades import Grade
from epith_core.store.images import NO_GRADE, ImageFilter, Order, Status

ORDER_LABELS = {
    Order.IMPORTED: "Oldest first",
    Order.NEWEST: "Newest first",
    Order.NAME: "By name",
    Order.LEAST_SURE: "Least sure first",
}


def current_filter() -> ImageFilter:
    wanted: ImageFilter = st.session_state.get("image_filter", ImageFilter())
    return wanted


def filter_bar() -> ImageFilter:
    # Streamlit forgets a widget's value on a page that lacks it.
    kept, state = current_filter(), st.session_state
    state.setdefault("filter_search", kept.search)
    state.setdefault("filter_statuses", list(kept.statuses))
    state.setdefault("filter_grades", list(kept.grades))
    state.setdefault("filter_order", kept.order)
    search, statuses, grades, order = st.columns([3, 2, 2, 2])
    state.image_filter = ImageFilter(
        search.text_input(
            "Search",
            key="filter_search",
            placeholder="Name or case",
            icon=":material/search:",
            label_visibility="collapsed",
        ),
        tuple(
            statuses.multiselect(
                "Status",
                list(Status),
                key="filter_statuses",
                placeholder="Any status",
                format_func=str.capitalize,
                label_visibility="collapsed",
            )
        ),
        tuple(
            grades.multiselect(
                "Grade",
                [*map(str, Grade), NO_GRADE],
                key="filter_grades",
                placeholder="Any grade",
                label_visibility="collapsed",
            )
        ),
        order.selectbox(
            "Order", list(Order), key="filter_order", format_func=ORDER_LABELS.__getitem__, label_visibility="collapsed"
        ),
    )
    return current_filter()
