"""The part of the filter that goes by the user's own columns."""

import streamlit as st

from epith_core.ui.context import workspace
from epith_core.ui.widgets.text import plain
from epith_core.workspace.images.own_columns import are_numbers, own_values

_CHOSEN = "filter_own_values"
_MOST_NUMBERS_LISTED = 12


def chosen_own_values() -> tuple[tuple[str, tuple[str, ...]], ...]:
    return tuple((heading, tuple(values)) for heading, values in _chosen().items() if values)


def own_filters() -> None:
    values = own_values(workspace())
    for heading in set(_chosen()) - set(values):
        del _chosen()[heading]
    if not values:
        return
    in_use = ", ".join(plain(heading) for heading, _ in chosen_own_values())
    label, icon = in_use or "Your columns", ":material/filter_list:"
    with st.popover(label, icon=icon, type="primary" if in_use else "secondary", key="filter_own", width="stretch"):
        for heading, texts in values.items():
            _one_filter(heading, texts)


def _chosen() -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = st.session_state.setdefault(_CHOSEN, {})
    return chosen


def _one_filter(heading: str, texts: list[str]) -> None:
    chosen, key = _chosen().get(heading, []), f"filter_own_{hash((heading, *texts))}"
    # A value that no image has any longer stays in view for as long as it filters.
    gone = [text for text in chosen if text not in texts]

    def choose_span() -> None:
        first, last = map(texts.index, st.session_state[key])
        _chosen()[heading] = texts[first : last + 1] if last - first < len(texts) - 1 else []

    if len(texts) > _MOST_NUMBERS_LISTED and are_numbers(texts) and not gone:
        span = chosen or texts
        st.select_slider(plain(heading), texts, (span[0], span[-1]), key=key, on_change=choose_span)
    else:
        key += "_listed"
        st.multiselect(
            plain(heading),
            texts + gone,
            chosen,
            key=key,
            placeholder="Any",
            on_change=lambda: _chosen().update({heading: st.session_state[key]}),
        )
