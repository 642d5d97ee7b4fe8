"""Shows an import's plan, and lets the user settle its conflicts."""

import streamlit as st

from epith_core.ui.widgets.lines import show_lines
from epith_core.ui.widgets.text import counted
from epith_core.workspace.importing.plan import Aspect, Change, ImagePlan, Plan, Verdict

_ROWS_IN_VIEW, _ROW_PX = 5, 35
_KEEP, _REPLACE, _CHOOSE = "Keep what is stored", "Replace it", "Choose one by one"
_HEADINGS = {Aspect.TRUTH: "Mask or outlines", Aspect.MICRONS: Aspect.MICRONS.value}


def show_plan(plan: Plan) -> None:
    masks = sum(change.aspect == Aspect.TRUTH for each in plan.images for change in each.changes)
    known = sum(not each.is_new for each in plan.images)
    st.markdown(
        f"**{counted(len(plan.images), 'image')}, {counted(masks, 'mask')}.** "
        + (f"Already in the workspace: {known:,}. " if known else "")
        + "Nothing is stored yet."
    )
    if plan.images:
        _table(list(map(_row, plan.images)))
    show_lines(plan.remarks.failures, plan.remarks.left_out + plan.remarks.notices)


def ask_about_conflicts(plan: Plan, key: str) -> set[str]:
    """The keys of the changes that are to replace what is stored."""
    conflicts = {change.key: change for change in plan.changes(Verdict.CONFLICT)}
    if not conflicts:
        return set()
    st.warning(f"This import and the workspace disagree about {counted(len(conflicts), 'thing')}.")
    _table(
        [{"Image": c.image.name, "About": c.label, "Stored": c.old, "This import": c.new} for c in conflicts.values()]
    )
    # An answer holds only for the conflicts that were on the screen when it was given.
    key = f"{key}_{hash(tuple(conflicts))}"
    choices = [_KEEP, _REPLACE, *[_CHOOSE] * (len(conflicts) > 1)]
    choice = st.radio("Where they disagree", choices, horizontal=True, key=f"import_conflicts_{key}")
    if choice != _CHOOSE:
        return set(conflicts) if choice == _REPLACE else set()
    chosen = st.multiselect(
        "Replace only these",
        conflicts,
        format_func=lambda each: f"{conflicts[each].image.name}: {conflicts[each].label} {conflicts[each].new}",
        key=f"import_replaced_{key}",
    )
    return set(chosen)


def _table(rows: list[dict[str, str]]) -> None:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    columns = {heading: [row.get(heading, "") for row in rows] for heading in headings}
    st.dataframe(columns, height=(min(len(rows), _ROWS_IN_VIEW) + 1) * _ROW_PX + 3, row_height=_ROW_PX)


def _row(each: ImagePlan) -> dict[str, str]:
    row = {"Image": each.image.name, "Is": "new" if each.is_new else "imported earlier"}
    return row | {_heading(change): _cell(change) for change in each.changes if change.aspect != Aspect.IMAGE}


def _heading(change: Change) -> str:
    return f"“{change.heading}”" if change.heading else _HEADINGS.get(change.aspect, change.label.capitalize())


def _cell(change: Change) -> str:
    return change.new if change.verdict == Verdict.ADDED else f"{change.new} ({change.verdict})"
