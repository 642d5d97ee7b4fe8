"""The ticked images. A tick belongs to its image, and outlasts paging, searching and reordering."""

from collections.abc import Collection, Sequence

import streamlit as st

from epith_core.ui.widgets.text import counted, plain


def ticked_among(ids: Collection[int]) -> list[int]:
    """In the order of ticking. The ticks of deleted images are dropped."""
    st.session_state.ticked = dict.fromkeys(each for each in _ticked() if each in ids)
    return list(_ticked())


def tick_box(image_id: int, name: str) -> None:
    _box(f"Tick {plain(name)}", f"tick-{image_id}", [image_id], is_labelled=False)


def tick_all_box(ids: Sequence[int]) -> None:
    """It ticks the images that were counted when it was drawn, and none that has come since."""
    _box(f"Tick all {counted(len(ids), 'image')}", "tick-all", ids, is_labelled=True)


def clear_ticks() -> None:
    _ticked().clear()


def _ticked() -> dict[int, None]:
    ticked: dict[int, None] = st.session_state.setdefault("ticked", {})
    return ticked


def _box(label: str, key: str, ids: Sequence[int], *, is_labelled: bool) -> None:
    def changed() -> None:
        for image_id in ids:
            if st.session_state[key]:
                _ticked()[image_id] = None
            else:
                _ticked().pop(image_id, None)

    ticked = _ticked()
    is_ticked = all(image_id in ticked for image_id in ids)
    # Setting it on every run would undo a click that is still on its way.
    if st.session_state.get(key, False) != is_ticked:
        st.session_state[key] = is_ticked
    st.checkbox(label, key=key, on_change=changed, label_visibility="visible" if is_labelled else "collapsed")
