"""The images' details as the rows of a table, and storing what is typed into its cells."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from epith_core.scale import Scale, ScaleOrigin
from epith_core.store.images import ImageFilter, select_images
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import set_case
from epith_core.workspace.images.own_columns import OwnColumns, set_own_value
from epith_core.workspace.images.scales import correct_scale
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.outlining import queue_prediction


class Field(Enum):
    CASE = auto()
    MICRONS = auto()


Cell = Field | str
"""Text is the heading of one of the user's own columns."""


class CellEdit(NamedTuple):
    image_id: int
    cell: Cell
    value: Any
    """None empties the cell."""


class TableRow(NamedTuple):
    id: int
    name: str
    case: str | None
    grade: str | None
    own_columns: OwnColumns | None
    status: str
    scale: Scale


def table_rows(workspace: Workspace, wanted: ImageFilter) -> list[TableRow]:
    """Oldest first whatever the filter's order, so that no row moves while it is being edited."""
    query = select_images(wanted, current_model(workspace).content_hash)
    details = Image.id, Image.name, Image.case, Image.grade, Image.own_columns, query.selected_columns.status
    scale = Image.microns_per_pixel, Image.magnification, Image.scale_origin, Image.estimated_microns_per_pixel
    with workspace.database.read() as session:
        rows: Any = session.connection().execute(
            query.with_only_columns(*details, *scale).order_by(None).order_by(Image.id)
        )
        return [TableRow._make([*row[: len(details)], _scale(*row[len(details) :])]) for row in rows]


def edit_cells(workspace: Workspace, edits: Sequence[CellEdit]) -> None:
    """All or nothing. An image whose scale is edited is outlined again; an empty scale brings back the file's own."""
    with workspace.database.write():
        for image_id, cell, value in edits:
            if isinstance(cell, str):
                set_own_value(workspace, [image_id], cell, value)
            elif cell == Field.CASE:
                set_case(workspace, [image_id], value)
            else:
                correct_scale(workspace, [image_id], Scale(None if value is None else float(value)))
    if rescaled := [edit.image_id for edit in edits if edit.cell == Field.MICRONS]:
        queue_prediction(workspace, rescaled)


@lru_cache(maxsize=1024)
def _scale(microns: float | None, magnification: float | None, origin: str, estimate: float | None) -> Scale:
    return Scale(microns, magnification, ScaleOrigin(origin), estimate)
