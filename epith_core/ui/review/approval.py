"""The button that approves, and the questions that it may raise."""

from typing import Any

import streamlit as st

from epith_core.ui.review.visit import Conflict, Visit
from epith_core.ui.widgets.text import plain
from epith_core.workspace.review.approving import Doubt

ALL_REVIEWED = "I reviewed all of it: approve", {"sure": True, "all_reviewed": True}
QUESTIONS: dict[Doubt, tuple[str, list[tuple[str, dict[str, Any]]]]] = {
    Doubt.NOTHING_OUTLINED: (
        "Nothing is outlined. Approving says that this image has no epithelium.",
        [("Approve with no epithelium", {"sure": True})],
    ),
    Doubt.NOTHING_REVIEWED: (
        "No region is marked as reviewed, so none of these outlines would count. "
        "Drag over what you have checked with the Reviewed tool (R), or press V for the view.",
        [ALL_REVIEWED],
    ),
    Doubt.CORRECTIONS_UNREVIEWED: (
        "Some of your corrections lie outside the reviewed regions. They are kept, dashed, but do not count "
        "until you mark them with the Reviewed tool (R).",
        [("Approve the reviewed regions only", {"sure": True}), ALL_REVIEWED],
    ),
}


def approval_panel(visit: Visit) -> None:
    def approve(details: dict[str, Any]) -> None:
        visit.link.after_saving("approve", **details)

    def withdraw() -> None:
        visit.image.question = None

    question = visit.image.question
    if question is None:
        # Its key names the image, so that the second half of a double click cannot approve the next one.
        key = f"approve-{visit.image.id}"
        st.button("Approve and next", key=key, type="primary", width="stretch", on_click=approve, args=({},))
        return
    if isinstance(question, Conflict):
        text = f"{plain(question.message)} Theirs stays in the history if you approve yours."
        answers = [("Approve mine", {"sure": True, "despite": question.version_id})]
    else:
        text, answers = QUESTIONS[question]
    st.warning(text)
    for label, details in answers:
        st.button(label, width="stretch", on_click=approve, args=(details,))
    st.button("Not yet", type="primary", width="stretch", on_click=withdraw)
