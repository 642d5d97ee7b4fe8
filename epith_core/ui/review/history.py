"""The History tab: starting again, earlier versions, and earlier grades. Also drafts under other names."""

from datetime import UTC, datetime

import streamlit as st

from epith_core.store.tables import Scope, Version
from epith_core.ui.viewer.buttons import command_button
from epith_core.ui.widgets.text import plain
from epith_core.workspace.readings.grade_log import grade_history
from epith_core.workspace.readings.truth import versions
from epith_core.workspace.review.restarts import ContinueFrom, Restore, StartFromNothing, StartFromPrediction
from epith_core.workspace.review.scene import Scene

ROWS_SHOWN = 30


def history_tab(scene: Scene) -> None:
    st.caption("Start your draft again from:")
    with st.container(horizontal=True):
        if scene.prediction is not None:
            command_button("The prediction", scene.image.id, StartFromPrediction())
        command_button("Nothing", scene.image.id, StartFromNothing())
    other_drafts(scene, overtaken=True)
    found = versions(scene.workspace, scene.image.id)
    for version in _with_first(found):
        _version(scene, version)
    if not found:
        st.caption("No version has been approved yet.")
    for entry in grade_history(scene.workspace, scene.image.id)[:ROWS_SHOWN]:
        what = f"{entry.grade or 'No grade'}{'' if entry.piece_x is None else ' (one piece, now a label)'}"
        what += " (consensus)" * (entry.scope == Scope.CONSENSUS)
        note = f"  \n{plain(entry.note)}" if entry.note else ""
        st.caption(f"**{what}** · {plain(entry.reviewer)} · {_local(entry.created_at)}{note}")


def other_drafts(scene: Scene, *, overtaken: bool = False) -> None:
    """So that changing one's name never seems to lose work."""
    for other in scene.desk.other_drafts():
        # One that a later approval has overtaken would otherwise ask for attention for good.
        if (other.base_version_id != scene.image.truth_version_id) == overtaken:
            _other_draft(scene, other.reviewer, other.updated_at)


def _other_draft(scene: Scene, name: str, changed_at: datetime) -> None:
    with st.container(border=True):
        st.caption(f"**{plain(name)}** has unapproved changes here, from {_local(changed_at)}.")
        command_button("Continue from them", scene.image.id, ContinueFrom(name))


def _version(scene: Scene, version: Version) -> None:
    began = {"imported": "an imported mask", "blank": "nothing"}.get(version.origin)
    began = began or f"{plain(version.origin_model_name)}'s prediction"
    if sources := version.sources:
        readings = ", ".join(f"{plain(name)} (version {number})" for name, number in sources["readings"].items())
        began = f"{plain(sources['started_from'])}, as the consensus{f' of {readings}' * bool(readings)}"
    changed = f", {version.changed_pixels:,} px changed" if version.changed_pixels else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            f"**Version {version.number}** · {plain(version.author)}  \n{_local(version.created_at)}  \n"
            f"From {began}{changed}{', blind' * version.blind}{', taken back' * version.withdrawn}"
        )
        command_button("Restore", scene.image.id, Restore(version.id))


def _with_first(newest_first: list[Version]) -> list[Version]:
    """The first version is often the imported mask."""
    return newest_first[:ROWS_SHOWN] + newest_first[ROWS_SHOWN:][-1:]


def _local(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=UTC).astimezone():%d %b %Y, %H:%M}"
