"""Lists of what went wrong, and of what else the user should know."""

from collections.abc import Sequence

import streamlit as st

from epith_core.ui.widgets.text import counted, plain

LINES_SHOWN = 200


def show_lines(failures: Sequence[str], notices: Sequence[str]) -> None:
    for lines, box in ((failures, st.error), (notices, st.info)):
        if lines:
            rest = [f"and {counted(len(lines) - LINES_SHOWN, 'more line')}"] if len(lines) > LINES_SHOWN else []
            with st.container(height=240 if len(lines) > 6 else "content", border=False):
                box("  \n".join([*map(plain, lines[:LINES_SHOWN]), *rest]))
