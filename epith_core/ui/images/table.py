"""The images as one sortable table, in which the case, the scale and the user's own columns can be edited."""

from typing import Any

import pandas as pd
import streamlit as st

from epith_core.errors import EpithError
from epith_core.scale import describe_scale
from epith_core.store.images import ImageFilter
from epith_core.ui.context import workspace
from epith_core.ui.widgets.image_table import REVIEW_COLUMN, review_column
from epith_core.ui.widgets.text import counted, plain, show_error
from epith_core.workspace.images.editing import Cell, CellEdit, Field, edit_cells, table_rows
from epith_core.workspace.images.own_columns import clean_heading

_KEY = "images_table"
HEIGHT_PX = 520


def image_table(wanted: ImageFilter) -> None:
    rows = table_rows(workspace(), wanted)
    added: list[str] = st.session_state.setdefault("added_columns", [])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{counted(len(rows), 'image')}. Click a heading to sort.", width="content")
        if not workspace().is_blind:
            st.caption("Type in a cell, or paste a block of them.", width="content")
            _add_column(added)
    headings = dict.fromkeys([*(heading for row in rows for heading in row.own_columns or ()), *added])
    own = {f"own {heading}": heading for heading in headings}
    texts = {
        "name": [row.name for row in rows],
        "status": [row.status.capitalize() for row in rows],
        "grade": [row.grade for row in rows],
        "case": [row.case for row in rows],
        "scale": [None if row.scale.is_calibrated else describe_scale(row.scale) for row in rows],
        **{name: [(row.own_columns or {}).get(heading) for row in rows] for name, heading in own.items()},
    }
    table = pd.DataFrame(texts, [row.id for row in rows], dtype="str").assign(**{REVIEW_COLUMN: "Review"})
    table["microns"] = pd.Series([row.scale.microns_per_pixel for row in rows], table.index, float)
    columns: dict[str, Any] = {
        REVIEW_COLUMN: review_column("images_review", table.index.tolist()),
        "name": "Image",
        "status": "Status",
        "grade": "Grade",
        "case": "Case",
        # Given bounds, the editor would change a number beyond them without a word.
        "microns": st.column_config.NumberColumn("µm per pixel", format="%g", help="Empty it for the file's own."),
        "scale": "If uncalibrated",
        **own,
    }
    cells: dict[str, Cell] = {"case": Field.CASE, "microns": Field.MICRONS, **own}
    key = f"{_KEY}_{st.session_state.get('table_refusals', 0)}"
    with st.container():
        if error := st.session_state.pop("table_error", None):
            show_error(error)
    st.data_editor(
        table[list(columns)],
        hide_index=True,
        height=HEIGHT_PX if len(rows) > 14 else "content",
        placeholder="",
        column_config=columns,
        disabled=[name for name in columns if name not in cells or workspace().is_blind],
        key=key,
        on_change=_store_edits,
        args=(key, table.index.tolist(), cells),
    )
    # The editor forgets its edits when its rows or columns change.
    if not st.session_state[key]["edited_rows"]:
        st.session_state.table_stored = {}
    if count := st.session_state.pop("table_saved", 0):
        st.toast(f"Saved {counted(count, 'cell')}.", icon=":material/check:")


def _store_edits(key: str, image_ids: list[int], cells: dict[str, Cell]) -> None:
    """The editor reports all its edits each time. An old one must not undo what someone has stored since."""
    stored: dict[tuple[int, str], object] = st.session_state.setdefault("table_stored", {})
    typed = {
        (image_ids[int(row)], name): value
        for row, changes in st.session_state[key]["edited_rows"].items()
        for name, value in changes.items()
    }
    new = {place: value for place, value in typed.items() if place not in stored or stored[place] != value}
    try:
        edit_cells(workspace(), [CellEdit(image_id, cells[name], value) for (image_id, name), value in new.items()])
    except EpithError as error:
        st.session_state.table_error = str(error)
        st.session_state.table_refusals = st.session_state.get("table_refusals", 0) + 1
    else:
        st.session_state.update(table_stored=typed, table_saved=len(new))


def _add_column(added: list[str]) -> None:
    with st.popover("Add a column", icon=":material/add:"), st.form("add-column", border=False, clear_on_submit=True):
        heading = st.text_input("Heading", placeholder="HPV type")
        if st.form_submit_button("Add") and heading.strip():
            added.append(clean_heading(heading))
            st.toast(f"{plain(heading)} is kept once you have typed a value in it.")
