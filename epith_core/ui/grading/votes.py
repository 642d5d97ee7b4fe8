"""The suggested grade, and the grades that a reviewer gives to a slide's pieces."""

from collections import Counter
from collections.abc import Sequence

import streamlit as st

from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import Piece
from epith_core.grading.suggestions import Suggestion, suggest
from epith_core.store.tables import Image
from epith_core.ui.context import workspace
from epith_core.ui.viewer.buttons import command_button
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.grading.grader import last_training, was_trained_on
from epith_core.workspace.grading.measuring import Outlined
from epith_core.workspace.grading.pieces import PieceGrades
from epith_core.workspace.review.judgements import GradePiece


def shown_suggestion(image: Image, pieces: Sequence[Piece]) -> Suggestion | None:
    """Draws the suggestion, if there is one and the reviewer has not hidden it, and returns what it drew."""
    if workspace().hides_model:
        return None
    try:
        training = last_training(workspace())
    except InputError as error:
        st.caption(plain(error))
        return None
    if training is None or training.grader is None:
        return None
    # Kept outside the widget, whose own state goes whenever this tab is closed.
    st.session_state.suggesting = st.toggle(
        "Suggest a grade", st.session_state.get("suggesting", True), key="suggesting-toggle"
    )
    if not st.session_state.suggesting:
        return None
    suggestion = suggest(training.grader, pieces, image.working_microns_per_pixel, slide=image.is_slide)
    if suggestion is None:
        is_empty = not any(piece.counted for piece in pieces)
        st.caption(
            f"No suggestion: {'no segment counts' if is_empty else 'this is unlike what the grader learned from'}."
        )
        return None
    tally = Counter(suggestion.votes.values())
    notes = ["Votes: " + ", ".join(f"{tally[grade]} {grade}" for grade in training.grader.grades if tally[grade]) + "."]
    if suggestion.unfamiliar_pieces:
        notes.append(f":orange[Too unlike its training to vote: {counted(suggestion.unfamiliar_pieces, 'piece')}.]")
    if unseen := [grade for grade in training.validation.scale if grade not in training.grader.grades]:
        notes.append(f"It has never seen {' or '.join(unseen)}.")
    if was_trained_on(workspace(), training, image):
        notes.append("It was trained on this case.")
    st.markdown(
        f"Suggested: **{suggestion.grade}**{' (the worst piece)' * image.is_slide}  \n:small[{' '.join(notes)}]"
    )
    return suggestion


def piece_grade_field(subject: Outlined, piece: Piece, grades: PieceGrades, suggestion: Suggestion | None) -> None:
    shown = suggestion.by_piece.get(piece.number) if suggestion else None
    st.caption(
        f"Grade of this piece{f' (suggested: {shown})' if shown else ''}",
        help="The slide's grade is the worst of its pieces' and its own.",
    )
    with st.container(horizontal=True, gap="xxsmall", key="piece-grades"):
        for grade in Grade:
            is_given = grade == grades.of(piece)
            command = GradePiece(subject.key.hex(), piece.anchor, None if is_given else grade, shown)
            command_button(grade, subject.image.id, command, chosen=is_given)


def stranded_grades(subject: Outlined, grades: PieceGrades) -> None:
    for point, grade in grades.stranded.items():
        st.warning(
            f"A piece graded {grade}, at x={point[0]} y={point[1]}, is no longer outlined. Its grade still counts."
        )
        command_button("Withdraw that grade", subject.image.id, GradePiece(subject.key.hex(), point, None))
