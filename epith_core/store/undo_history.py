"""A draft's undo history: each edit keeps the chunks that it replaced."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, delete, func, insert, select
from sqlalchemy.orm import Session

from epith_core.geometry import Box
from epith_core.masks.raster import ChunkKey, Raster
from epith_core.store.rasters import box_around, load_raster, replace_chunks
from epith_core.store.tables import Draft, Edit, EditChunk, now

ORIGIN_COLUMNS = ("origin", "origin_model_hash", "origin_model_name")


def push_edit(
    session: Session,
    draft: Draft,
    tool: str,
    replaced: Mapping[ChunkKey, bytes | None],
    *,
    restarts: bool,
    sheet: str | None,
) -> None:
    """Record an edit in place of any that were undone. Call it before the draft's origin changes."""
    if draft.edit_count > draft.position:
        session.execute(delete(Edit).where(Edit.draft_id == draft.id, Edit.position >= draft.position))
    origin = {column: getattr(draft, column) for column in ORIGIN_COLUMNS}
    edit = Edit(draft_id=draft.id, position=draft.position, tool=tool, restarts=restarts, sheet=sheet, **origin)
    session.add(edit)
    session.flush()
    _keep_chunks(session, edit, replaced)
    draft.edit_count = draft.position + 1
    _move(draft, +1)


def step(session: Session, draft: Draft, direction: int) -> Box | None:
    """Undo (-1) or redo (+1) one edit. Returns a box around the change, or None at the end of the history."""
    position = draft.position + min(direction, 0)
    edit = session.scalar(select(Edit).filter_by(draft_id=draft.id, position=position))
    if edit is None:
        return None
    rows = session.execute(select(EditChunk.x, EditChunk.y, EditChunk.data).where(EditChunk.edit_id == edit.id))
    other_side = {(x, y): data for x, y, data in rows}
    box = box_around(other_side)
    this_side = load_raster(session, draft.raster_id, box).chunks
    replace_chunks(session, draft.raster_id, other_side)
    session.execute(delete(EditChunk).where(EditChunk.edit_id == edit.id))
    _keep_chunks(session, edit, {key: this_side.get(key) for key in other_side})
    for column in ORIGIN_COLUMNS:
        of_draft = getattr(draft, column)
        setattr(draft, column, getattr(edit, column))
        setattr(edit, column, of_draft)
    _move(draft, direction)
    return box


def starting_point(session: Session, draft: Draft, current: Raster) -> Raster:
    """The draft as it was when it began, or was last started afresh."""
    return _rewound(session, draft, current, to_after=Edit.restarts.is_(True))


def before_sheet(session: Session, draft: Draft, current: Raster, sheet: str) -> Raster:
    """The draft without its latest edits, as far back as they are all of that sheet."""
    return _rewound(session, draft, current, to_after=Edit.sheet.is_distinct_from(sheet))


def last_tool(session: Session, draft: Draft) -> str | None:
    """Of the edit that undo would take back."""
    return session.scalar(select(Edit.tool).filter_by(draft_id=draft.id, position=draft.position - 1))


def restart_tools(session: Session, draft: Draft) -> list[str]:
    """Of the applied edits that started the draft afresh, oldest first."""
    restarts = select(Edit.tool).where(Edit.draft_id == draft.id, Edit.position < draft.position, Edit.restarts)
    return list(session.scalars(restarts.order_by(Edit.position)))


def _rewound(session: Session, draft: Draft, current: Raster, *, to_after: ColumnElement[bool]) -> Raster:
    """The draft just after the last such edit, or else as it began."""
    applied = (Edit.draft_id == draft.id, Edit.position < draft.position)
    last_kept = session.scalar(select(func.coalesce(func.max(Edit.position), -1)).where(*applied, to_after))
    since = select(EditChunk.x, EditChunk.y, EditChunk.data).join(Edit).where(*applied, Edit.position > last_kept)
    start = current.copy()
    for x, y, data in session.execute(since.order_by(Edit.position.desc())):
        if data is None:
            start.chunks.pop((x, y), None)
        else:
            start.chunks[x, y] = data
    return start


def _keep_chunks(session: Session, edit: Edit, chunks: Mapping[ChunkKey, bytes | None]) -> None:
    if chunks:
        rows = [{"edit_id": edit.id, "x": x, "y": y, "data": data} for (x, y), data in chunks.items()]
        session.connection().execute(insert(EditChunk), rows)


def _move(draft: Draft, direction: int) -> None:
    draft.position += direction
    draft.revision += 1
    draft.updated_at = now()
