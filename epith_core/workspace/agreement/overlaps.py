"""Comparing each reader's outline of an image with the others', and with its predictions, once for each pair."""

from collections.abc import Sequence

from sqlalchemy import CompoundSelect, Select, and_, func, select, union_all

from epith_core.masks.labelled import squamous_only
from epith_core.masks.raster import Raster
from epith_core.masks.voting import overlap, overlap_by_grade
from epith_core.progress import Progress, unreported
from epith_core.store.images import is_current_prediction
from epith_core.store.rasters import load_raster
from epith_core.store.tables import Image, Overlap, Reading, StoredPrediction, StoredRaster, Version
from epith_core.workspace.home import Workspace


def log_overlaps(workspace: Workspace, image_ids: Sequence[int] | None = None, progress: Progress = unreported) -> None:
    """Of the images that several have outlined; by default, of all of those."""
    database = workspace.unblinded.database
    with database.read() as session:
        if image_ids is not None:
            image_ids = session.scalars(_read_by_several().where(Reading.image_id.in_(image_ids))).all()
            if not image_ids:
                return
        missing: dict[int, list[tuple[int, int]]] = {}
        for image, first, second in session.execute(_missing_pairs(image_ids)):
            missing.setdefault(image, []).append((first, second))
    for done, (image, pairs) in enumerate(missing.items()):
        progress(done / len(missing))
        with database.read() as session:
            if session.get(Image, image) is None:
                continue
            masks = {each: load_raster(session, each) for each in {each for pair in pairs for each in pair}}
            predicted = select(StoredPrediction.mask_raster_id).filter_by(image_id=image, squamous_only=True)
            without_glands = set(session.scalars(predicted))
        rows = [
            _compared(
                pair, *(squamous_only(masks[each]) if without_glands & set(pair) else masks[each] for each in pair)
            )
            for pair in pairs
        ]
        with database.write() as session:
            for row in rows:
                if session.get(StoredRaster, row.first_raster_id) and session.get(StoredRaster, row.second_raster_id):
                    session.merge(row)


def _compared(raster_ids: tuple[int, int], first: Raster, second: Raster) -> Overlap:
    counts = overlap(first, second)
    return Overlap(
        first_raster_id=raster_ids[0],
        second_raster_id=raster_ids[1],
        shared=counts.tp,
        first_only=counts.fp,
        second_only=counts.fn,
        known=sum(counts),
        by_grade=overlap_by_grade(first, second),
    )


def _read_by_several() -> Select[int]:
    return select(Reading.image_id).group_by(Reading.image_id).having(func.count(Reading.version_id) > 1)


def _missing_pairs(image_ids: Sequence[int] | None) -> CompoundSelect[int, int, int]:
    is_read = and_(Reading.image_id == Version.image_id, Reading.version_id == Version.id)
    read = select(Version.image_id, Version.raster_id).join(Reading, is_read)
    predicted = select(StoredPrediction.image_id, StoredPrediction.mask_raster_id.label("raster_id"))
    predicted = predicted.join(Image, is_current_prediction())
    if image_ids is None:
        predicted = predicted.where(Image.id.in_(_read_by_several()))
    else:
        read, predicted = read.where(Reading.image_id.in_(image_ids)), predicted.where(Image.id.in_(image_ids))
    return union_all(_unlogged(read, read), _unlogged(read, predicted), _unlogged(predicted, read))


def _unlogged(firsts: Select[int, int], seconds: Select[int, int]) -> Select[int, int, int]:
    first, second = firsts.subquery(), seconds.subquery()
    logged = select(Overlap).filter_by(first_raster_id=first.c.raster_id, second_raster_id=second.c.raster_id)
    paired = and_(second.c.image_id == first.c.image_id, first.c.raster_id < second.c.raster_id)
    pairs = select(first.c.image_id, first.c.raster_id, second.c.raster_id).join_from(first, second, paired)
    return pairs.where(~logged.exists())
