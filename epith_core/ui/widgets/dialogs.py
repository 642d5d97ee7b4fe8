"""Dialogs that stay open when a job ends. Streamlit closes a dialog whenever the page runs again."""

from collections.abc import Callable
from functools import wraps
from typing import Literal, ParamSpec

import streamlit as st

Arguments = ParamSpec("Arguments")
_OPEN = "dialog_is_open"


def lasting_dialog(
    title: str, width: Literal["small", "medium"] = "small"
) -> Callable[[Callable[Arguments, None]], Callable[Arguments, None]]:
    def decorate(content: Callable[Arguments, None]) -> Callable[Arguments, None]:
        @wraps(content)
        def marked(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
            st.session_state[_OPEN] = True
            content(*arguments, **options)

        return st.dialog(title, width=width, on_dismiss="rerun")(marked)

    return decorate


def is_dialog_open() -> bool:
    return bool(st.session_state.get(_OPEN))


def note_dialogs_closed() -> None:
    """For the start of a page's run, before anything that may open one."""
    st.session_state[_OPEN] = False
