"""The Measure tab of the Review screen."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import streamlit as st

from epith_core.grading.grades import Grade
from epith_core.grading.measurements import BasalEvidence, Piece, PieceStatus, Segment
from epith_core.grading.rulings import Choice, base_flipped, piece_at, piece_toggled, segment_toggled
from epith_core.store.tables import Image
from epith_core.ui.context import hides_prediction, workspace
from epith_core.ui.grading.piece_marks import marks_of
from epith_core.ui.grading.strip import SEGMENTS_IN_A_ROW, details, show_density, show_strip
from epith_core.ui.grading.votes import shown_suggestion
from epith_core.ui.viewer.buttons import command_button
from epith_core.ui.viewer.component import Selection
from epith_core.ui.viewer.marks import Mark
from epith_core.ui.widgets.job_panel import job_panel
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.grading.measuring import Outlined, is_measured, outlined
from epith_core.workspace.grading.measuring_job import queue_measuring
from epith_core.workspace.grading.pieces import ruled_pieces
from epith_core.workspace.images.scales import estimate_missing
from epith_core.workspace.review.judgements import Rule

EXCLUDES_SEGMENT, EXCLUDES_PIECE, SELECTS = CLICKS = ("Excludes a segment", "Excludes a piece", "Selects a piece")
BASES = {
    BasalEvidence.STROMA: "The base (black line) is the side on stroma.",
    BasalEvidence.NUCLEI: ":orange[Both sides look alike, so the base (black line) is the side with more nuclei.]",
    BasalEvidence.GUESS: ":orange[Both sides look alike, and the base (black line) is a guess. Check it.]",
    BasalEvidence.REVIEWER: "A reviewer chose the base (black line).",
}


class Measured(NamedTuple):
    marks: list[Mark]
    suggestion: Grade | None = None
    """What is on screen for the whole image."""


def measure_panel(image: Image, selected: Selection | None) -> Measured:
    if hides_prediction() and image.truth_version_id is None:
        st.info("While the prediction is hidden, only an approved outline can be measured.")
        return Measured([])
    estimate_missing(workspace(), [image])
    subject = outlined(workspace(), image)
    if subject is None:
        st.info("There is nothing to measure until this image has a prediction or an approved outline.")
        return Measured([])
    if image.is_slide and not is_measured(workspace(), subject):
        _measure_in_background(subject)
        return Measured([])
    with st.spinner("Measuring"):
        pieces = ruled_pieces(workspace(), subject)
    action = st.session_state.get(f"measure-click-{image.is_slide}", SELECTS if image.is_slide else EXCLUDES_SEGMENT)
    source = f"the {plain(subject.description)}. Edits count once they are approved."
    if not pieces:
        st.info(f"There is no epithelium in {source}")
        return Measured([])

    suggestion = shown_suggestion(subject, pieces)
    piece = _piece_field(subject, pieces, selected)
    _describe(subject, piece, suggestion.by_segment if suggestion else {})
    st.selectbox(
        "A click on the image",
        CLICKS,
        CLICKS.index(action),
        key=f"measure-click-{image.is_slide}",
        help="A second click brings it back. Epithelium that is labelled glandular is left out already.",
    )
    _show_strip_and_density(image, piece)
    st.caption(f"Measured on {source}")
    marks = marks_of(pieces, piece, suggestion, partial(_clicking, subject, action))
    return Measured(marks, suggestion.grade if suggestion else None)


def _measure_in_background(subject: Outlined) -> None:
    """It starts by itself only once, so that cancelling it holds."""
    asked = st.session_state.setdefault("measuring-asked", set())
    if subject.key not in asked or st.button("Measure this slide", icon=":material/straighten:"):
        asked.add(subject.key)
        queue_measuring(workspace(), subject.image)
    job_panel("measure")


def _clicking(subject: Outlined, action: str, piece: Piece, segment: Segment) -> Rule | None:
    if action == SELECTS:
        return None
    as_a_whole = action == EXCLUDES_PIECE or piece.status != PieceStatus.MEASURED
    return _rule(subject, piece_toggled(piece) if as_a_whole else segment_toggled(piece, segment))


def _rule(subject: Outlined, choice: Choice) -> Rule:
    return Rule(subject.key.hex(), choice.kind, choice.piece, choice.point)


def _piece_field(subject: Outlined, pieces: Sequence[Piece], selected: Selection | None) -> Piece:
    """The choice is kept as a point, because an edit of the outline can renumber the pieces."""
    kept, key = f"measure-anchor-{subject.image.id}", f"measure-piece-{subject.key.hex()}"
    if selected and selected != st.session_state.get("measure-selected"):
        st.session_state.update({"measure-selected": selected, kept: selected.point})
    first = next((piece for piece in pieces if piece.counted), pieces[0])
    chosen = (kept in st.session_state and piece_at(pieces, st.session_state[kept])) or first
    st.session_state[kept] = chosen.anchor
    if len(pieces) == 1:
        return chosen

    def label(number: int) -> str:
        """Streamlit knows an option by this text, so no ruling may change it."""
        piece = pieces[number - 1]
        state = counted(len(piece.segments), "segment") if piece.segments else piece.status
        return " · ".join(filter(None, [f"Piece {number}", piece.grade, state]))

    def choose() -> None:
        st.session_state[kept] = pieces[st.session_state[key] - 1].anchor

    st.session_state[key] = chosen.number
    numbers = [piece.number for piece in sorted(pieces, key=lambda piece: not piece.segments)]
    st.selectbox("Piece", numbers, format_func=label, key=key, on_change=choose, label_visibility="collapsed")
    return chosen


def _describe(subject: Outlined, piece: Piece, votes: dict[tuple[int, int], Grade]) -> None:
    image = subject.image
    if segments := piece.counted:
        unit, scale = "µm" if image.scale.is_calibrated else "px", image.microns_per_pixel or 1
        means = np.array([segment.chords_px[0] for segment in segments]) * scale
        spread = f"{means.min():,.0f} to {means.max():,.0f} in {counted(len(segments), 'segment')}"
        base = BASES[piece.basal_evidence or BasalEvidence.GUESS]
        st.markdown(f"**{means.mean():,.0f} {unit}** thick ({spread})  \n:small[{base}]")
    else:
        st.markdown(f"{(piece.status if piece.status != PieceStatus.MEASURED else 'no segment counts').capitalize()}.")
    if not piece.segments:
        return
    with st.container(horizontal=True, gap="xsmall"):
        is_in = piece.status == PieceStatus.MEASURED
        command_button("Flip base", image.id, _rule(subject, base_flipped(piece)), disabled=not is_in)
        command_button("Exclude" if is_in else "Include", image.id, _rule(subject, piece_toggled(piece)))
        if st.button("Details"):
            details(image, piece, votes)


def _show_strip_and_density(image: Image, piece: Piece) -> None:
    if not piece.segments:
        return
    shown = piece.segments[:SEGMENTS_IN_A_ROW]
    part = "" if len(shown) == len(piece.segments) else f"; the first {len(shown)} segments"
    show_strip(image, piece, shown, 560, f"Straightened, surface on top{part}")
    if piece.counted:
        show_density(image, piece.counted, 150, "density")
