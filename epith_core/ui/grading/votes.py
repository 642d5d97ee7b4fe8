"""The suggested grade and stretches."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from epith_core.errors import InputError
from epith_core.grading.measurements import Piece
from epith_core.grading.suggestions import Suggestion, suggest
from epith_core.ui.context import workspace
from epith_core.ui.viewer.buttons import command_button
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.grading.grader import last_training, was_trained_on
from epith_core.workspace.grading.measuring import Outlined
from epith_core.workspace.review.labelling import AcceptStretches


def shown_suggestion(subject: Outlined, pieces: Sequence[Piece]) -> Suggestion | None:
    """Draws the suggestion, if there is one and the reviewer has not hidden it, and returns what it drew."""
    if workspace().hides_model:
        return None
    image = subject.image
    try:
        training = last_training(workspace())
    except InputError as error:
        st.caption(plain(error))
        return None
    if training is None or training.grader is None:
        return None
    if workspace().is_blind and was_trained_on(workspace(), training, image):
        return None  # It would give away the grade that it learned from a colleague.
    # Kept outside the widget, whose own state goes whenever this tab is closed.
    st.session_state.suggesting = st.toggle(
        "Suggest a grade", st.session_state.get("suggesting", True), key="suggesting-toggle"
    )
    if not st.session_state.suggesting:
        return None
    suggestion = suggest(training.grader, pieces, image.working_microns_per_pixel)
    if suggestion is None:
        is_empty = not any(piece.counted for piece in pieces)
        st.caption(
            f"No suggestion: {'no segment counts' if is_empty else 'this is unlike what the grader learned from'}."
        )
        return None
    tally = Counter(suggestion.by_segment.values())
    notes = [
        "Segments: " + ", ".join(f"{tally[grade]} {grade}" for grade in training.grader.grades if tally[grade]) + "."
    ]
    if suggestion.unfamiliar_pieces:
        notes.append(f":orange[Too unlike its training to vote: {counted(suggestion.unfamiliar_pieces, 'piece')}.]")
    if unseen := [grade for grade in training.validation.scale if grade not in training.grader.grades]:
        notes.append(f"It has never seen {' or '.join(unseen)}.")
    if was_trained_on(workspace(), training, image):
        notes.append("It was trained on this case.")
    st.markdown(
        f"Suggested: **{suggestion.grade}**{' (the worst stretch)' * (len(tally) > 1)}  \n:small[{' '.join(notes)}]"
    )
    command_button("Take the stretches as labels", image.id, AcceptStretches(subject.key.hex(), suggestion.stretches))
    return suggestion
