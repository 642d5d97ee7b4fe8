"""Rasters in the database, a row a chunk."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import bindparam, delete, insert, literal, select
from sqlalchemy.orm import Session

from epith_core.errors import MissingError
from epith_core.geometry import Box, Size
from epith_core.masks.raster import CHUNK_SIDE, ChunkKey, Raster
from epith_core.store.tables import Chunk, StoredRaster


def save_raster(session: Session, image_id: int, raster: Raster) -> int:
    return save_rasters(session, [(image_id, raster)])[0]


def save_rasters(session: Session, of_images: Sequence[tuple[int, Raster]]) -> list[int]:
    """Each comes with its image's id. Returns their own ids."""
    rows = [
        StoredRaster(image_id=image_id, width=raster.size.width, height=raster.size.height, fill=raster.fill)
        for image_id, raster in of_images
    ]
    session.add_all(rows)
    session.flush()
    _insert_chunks(session, {row.id: raster.chunks for row, (_, raster) in zip(rows, of_images, strict=True)})
    return [row.id for row in rows]


def copy_raster(session: Session, image_id: int, raster_id: int) -> int:
    copy_id = save_raster(session, image_id, _without_chunks(session, raster_id))
    chunks = select(literal(copy_id), Chunk.x, Chunk.y, Chunk.data).where(Chunk.raster_id == raster_id)
    session.execute(insert(Chunk).from_select(["raster_id", "x", "y", "data"], chunks))
    return copy_id


def load_raster(session: Session, raster_id: int, box: Box | None = None) -> Raster:
    """With a `box`, only the chunks that it touches are loaded, and the rest of the raster reads as its fill."""
    raster = _without_chunks(session, raster_id)
    query = select(Chunk.x, Chunk.y, Chunk.data).where(Chunk.raster_id == raster_id)
    if box is not None:
        keys = box.intersect(raster.size.box).scaled(1 / CHUNK_SIDE)
        query = query.where(Chunk.x.between(keys.left, keys.right - 1), Chunk.y.between(keys.top, keys.bottom - 1))
    raster.chunks.update({(x, y): data for x, y, data in session.connection().execute(query)})
    return raster


def load_rasters(session: Session, raster_ids: Collection[int]) -> dict[int, Raster]:
    """By id. Those of deleted images are absent."""
    rows = session.scalars(select(StoredRaster).where(StoredRaster.id.in_(raster_ids)))
    rasters = {row.id: _blank(row) for row in rows}
    chunks = select(Chunk.raster_id, Chunk.x, Chunk.y, Chunk.data).where(Chunk.raster_id.in_(raster_ids))
    for raster_id, x, y, data in session.connection().execute(chunks):
        rasters[raster_id].chunks[x, y] = data
    return rasters


def replace_chunks(session: Session, raster_id: int, chunks: Mapping[ChunkKey, bytes | None]) -> None:
    """Store these chunks in a raster. A value of None removes the chunk."""
    if not chunks:
        return
    one = delete(Chunk).where(Chunk.raster_id == raster_id, Chunk.x == bindparam("kx"), Chunk.y == bindparam("ky"))
    session.connection().execute(one, [{"kx": x, "ky": y} for x, y in chunks])
    _insert_chunks(session, {raster_id: chunks})


def delete_raster(session: Session, raster_id: int) -> None:
    """Delete a raster, and with it the row that owns it."""
    session.execute(delete(StoredRaster).where(StoredRaster.id == raster_id))


def box_around(keys: Iterable[ChunkKey]) -> Box:
    """The pixels that hold these chunks; an empty box for none."""
    columns, rows = tuple(zip(*keys, strict=True)) or ((), ())
    if not columns:
        return Box(0, 0, 0, 0)
    return Box(min(columns), min(rows), max(columns) + 1, max(rows) + 1).scaled(CHUNK_SIDE)


def deleted_mask() -> MissingError:
    return MissingError("This mask is no longer in the workspace: its image was deleted.")


def _without_chunks(session: Session, raster_id: int) -> Raster:
    stored = session.get(StoredRaster, raster_id)
    if stored is None:
        raise deleted_mask()
    return _blank(stored)


def _blank(stored: StoredRaster) -> Raster:
    return Raster(Size(stored.width, stored.height), stored.fill)


def _insert_chunks(session: Session, by_raster: Mapping[int, Mapping[ChunkKey, bytes | None]]) -> None:
    rows = [
        {"raster_id": raster_id, "x": x, "y": y, "data": data}
        for raster_id, chunks in by_raster.items()
        for (x, y), data in chunks.items()
        if data
    ]
    if rows:
        session.connection().execute(insert(Chunk), rows)
