"""The images that an export covers, with the names that their files get."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, and_, func, select, update

from epith_core.masks.files.names import unique_stems
from epith_core.store.images import is_current_prediction, passes
from epith_core.store.tables import Image, StoredPrediction, Version
from epith_core.workspace.exporting.request import ExportRequest, Source
from epith_core.workspace.home import Workspace
from epith_core.workspace.models import current_model, find_model


@dataclass(frozen=True)
class Chosen:
    image: Image
    stem: str
    """The image's name in file names. It is the same in every export, so that two exports to one folder agree."""
    truth_raster_id: int | None
    prediction: StoredPrediction | None

    @property
    def with_truth(self) -> bool:
        return self.truth_raster_id is not None

    @property
    def raster_ids(self) -> tuple[int | None, int | None]:
        """Of the prediction's mask, and of the truth."""
        return self.prediction.mask_raster_id if self.prediction else None, self.truth_raster_id


@dataclass(frozen=True)
class Selection:
    chosen: list[Chosen]
    lacking: int
    """Images that pass the filter, but have nothing of what was asked for."""


def select_for(workspace: Workspace, request: ExportRequest) -> Selection:
    query, has_outline = _query(workspace, request)
    source = request.source
    _fix_export_stems(workspace)
    with workspace.database.read() as session:
        named = query.where(Image.export_stem.is_not(None))
        truth = select(Version.raster_id).where(Version.id == Image.truth_version_id).correlate(Image).scalar_subquery()
        rows = session.execute(named.add_columns(truth, has_outline).order_by(Image.id)).all()
    chosen = [
        Chosen(
            image,
            image.export_stem or "",
            truth_raster_id=None if source == Source.PREDICTION else truth_raster_id,
            prediction=None if source == Source.TRUTH else prediction,
        )
        for image, prediction, truth_raster_id, is_chosen in rows
        if is_chosen
    ]
    return Selection(chosen, len(rows) - len(chosen))


def count_for(workspace: Workspace, request: ExportRequest) -> int:
    """How many `select_for` would choose, without loading them."""
    query, has_outline = _query(workspace, request)
    with workspace.database.read() as session:
        return session.scalars(query.where(has_outline).with_only_columns(func.count(Image.id))).one()


def _fix_export_stems(workspace: Workspace) -> None:
    """Name the images that have come since the last export. Adding or deleting one renames no other."""
    with workspace.database.write() as session:
        new = dict(session.execute(select(Image.id, Image.name).filter_by(export_stem=None).order_by(Image.id)).all())
        if new:
            stems = unique_stems(new.values(), filter(None, session.scalars(select(Image.export_stem))))
            session.execute(
                update(Image), [{"id": id_, "export_stem": stem} for id_, stem in zip(new, stems, strict=True)]
            )


def _query(workspace: Workspace, request: ExportRequest) -> tuple[Select[Image, StoredPrediction], ColumnElement[bool]]:
    """The images that pass the filter with their predictions, and whether one has what was asked for."""
    current = current_model(workspace)
    model = find_model(workspace, request.model) if request.model else current
    query = (
        select(Image, StoredPrediction)
        .outerjoin(StoredPrediction, and_(is_current_prediction(), StoredPrediction.model_hash == model.content_hash))
        .where(passes(request.wanted, current.content_hash))
    )
    truth, predicted = Image.truth_version_id.is_not(None), StoredPrediction.id.is_not(None)
    return query, {Source.TRUTH: truth, Source.PREDICTION: predicted, Source.BOTH: truth | predicted}[request.source]
