"""The History tab: starting again, earlier versions, and earlier grades. Also drafts under other names."""

from collections.abc import Callable
from datetime import UTC, datetime
from uuid import uuid4

import streamlit as st

from epith_core.store.tables import Version
from epith_core.ui.review.visit import OpenImage
from epith_core.ui.widgets.text import plain
from epith_core.workspace.predictions.cached import origin_of
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.truth import BLANK, versions
from epith_core.workspace.review.scene import Scene

ROWS_SHOWN = 30


def history_tab(scene: Scene, opened: OpenImage) -> None:
    desk, prediction = scene.desk, scene.prediction
    st.caption("Start your draft again from:")
    with st.container(horizontal=True):
        if prediction is not None:
            start = origin_of(prediction)
            _replacing("The prediction", opened, lambda gesture: desk.start_from(gesture, scene.predicted(), start))
        _replacing("Nothing", opened, lambda gesture: desk.start_from(gesture, None, BLANK))
    other_drafts(scene, opened, overtaken=True)
    found = versions(scene.workspace, scene.image.id)
    for version in _with_first(found):
        _version(scene, opened, version)
    if not found:
        st.caption("No version has been approved yet.")
    for entry in grade_history(scene.workspace, scene.image.id)[:ROWS_SHOWN]:
        what = f"{entry.grade or 'No grade'}{'' if entry.piece_x is None else ' (one piece)'}"
        note = f"  \n{plain(entry.note)}" if entry.note else ""
        st.caption(f"**{what}** · {plain(entry.reviewer)} · {_local(entry.created_at)}{note}")


def other_drafts(scene: Scene, opened: OpenImage, *, overtaken: bool = False) -> None:
    """So that changing one's name never seems to lose work."""
    for other in scene.desk.other_drafts():
        # One that a later approval has overtaken would otherwise ask for attention for good.
        if (other.base_version_id != scene.image.truth_version_id) == overtaken:
            _other_draft(scene, opened, other.reviewer, other.updated_at)


def _other_draft(scene: Scene, opened: OpenImage, name: str, changed_at: datetime) -> None:
    with st.container(border=True):
        st.caption(f"**{plain(name)}** has unapproved changes here, from {_local(changed_at)}.")
        _replacing("Continue from them", opened, lambda gesture: scene.desk.continue_from(gesture, name), name)


def _version(scene: Scene, opened: OpenImage, version: Version) -> None:
    began = {"imported": "an imported mask", "blank": "nothing"}.get(version.origin)
    began = began or f"{plain(version.origin_model_name)}'s prediction"
    changed = f", {version.changed_pixels:,} px changed" if version.changed_pixels else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"**Version {version.number}** · {plain(version.author)}  \n{_local(version.created_at)}  \n"
            f"From {began}{changed}"
        )
        _replacing("Restore", opened, lambda gesture: scene.desk.restore(gesture, version.id), version.id)


def _replacing(label: str, opened: OpenImage, change: Callable[[str], object], which: object = "") -> None:
    """A button that replaces the draft, as one undoable edit."""

    def click() -> None:
        opened.sheet = opened.question = None
        change(uuid4().hex)

    st.button(label, key=f"history-{label}-{which}", on_click=click)


def _with_first(newest_first: list[Version]) -> list[Version]:
    """The first version is often the imported mask."""
    return newest_first[:ROWS_SHOWN] + newest_first[ROWS_SHOWN:][-1:]


def _local(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=UTC).astimezone():%d %b %Y, %H:%M}"
