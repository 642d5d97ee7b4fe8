"""The grade and the note."""

from typing import Literal

import streamlit as st

from epith_core.grading.grades import Grade
from epith_core.store.tables import Image
from epith_core.ui.context import reviewer, workspace
from epith_core.ui.review.visit import OpenImage
from epith_core.workspace.readings.grade_log import latest_grades, save_grade

MAX_NOTE_LENGTH = 2000


def set_grade(image_id: int, grade: Grade | None, author: str, suggestion: Grade | None) -> None:
    save_grade(workspace(), image_id, grade, author, suggestion_shown=suggestion)


def save_note(opened: OpenImage) -> None:
    typed = st.session_state.get(f"note-{opened.id}")
    if opened.note is None or typed is None or typed == opened.note:
        return
    entry = latest_grades(workspace(), opened.id).get(None)
    grade, suggestion = (entry.grade, entry.suggestion_shown) if entry else (None, None)
    save_grade(
        workspace(),
        opened.id,
        Grade(grade) if grade else None,
        reviewer(),
        note=typed,
        suggestion_shown=Grade(suggestion) if suggestion else None,
    )
    opened.note = typed


def grade_panel(image: Image, opened: OpenImage) -> None:
    entry, author = latest_grades(workspace(), image.id).get(None), reviewer()
    given = entry.grade if entry else None

    def choose(grade: Grade) -> None:
        set_grade(image.id, None if grade == given else grade, author, opened.suggestion)

    # Buttons hold no value, so a browser that is a run behind cannot take back a grade given by key.
    with st.container(key="grades"):
        for digit, grade in enumerate(Grade):
            kind: Literal["primary", "secondary"] = "primary" if grade == given else "secondary"
            st.button(grade, key=f"grade-{digit}", type=kind, on_click=choose, args=(grade,), width="stretch")
    if image.grade != given:
        st.caption(f"With its graded pieces, this image is {image.grade}.")
    opened.note = st.text_input(
        "Note",
        entry.note if entry else "",
        key=f"note-{image.id}",
        max_chars=MAX_NOTE_LENGTH,
        placeholder="Note",
        label_visibility="collapsed",
    )
