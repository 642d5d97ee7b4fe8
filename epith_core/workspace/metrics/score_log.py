"""Logging metrics whenever a prediction meets an approved truth."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, and_, select

from epith_core.grouping import in_groups
from epith_core.masks.labelled import squamous_only
from epith_core.masks.metrics import boundary_distances, confusion
from epith_core.masks.raster import Raster
from epith_core.store.images import is_current_prediction
from epith_core.store.rasters import load_rasters
from epith_core.store.tables import Image, LoggedScore, StoredPrediction, Version
from epith_core.workspace.agreement.overlaps import log_overlaps
from epith_core.workspace.home import Workspace


def log_scores(workspace: Workspace, image_ids: Sequence[int] | None = None) -> None:
    """Score each current prediction that has not yet met its image's latest truth; by default, in all images.

    Named images' readings are compared with each other too, so that the Agreement screen has nothing left to count.
    """
    if image_ids is not None:
        log_overlaps(workspace, image_ids)
    with workspace.database.read() as session:
        unscored = session.execute(_unscored(image_ids)).all()
    for group in in_groups(unscored):
        with workspace.database.read() as session:
            masks = load_rasters(session, [each for row in group for each in (row.mask_raster_id, row.raster_id)])
        scores = {
            row: _score(masks[row.mask_raster_id], masks[row.raster_id], row.mask_downsample, row.squamous_only)
            for row in group
            if row.mask_raster_id in masks and row.raster_id in masks
        }
        with workspace.database.write() as session:
            for row in scores.keys() & session.execute(_unscored([row.image_id for row in group])).all():
                scores[row].prediction_id, scores[row].version_id = row.prediction_id, row.version_id
                session.add(scores[row])


def _score(predicted: Raster, truth: Raster, mask_downsample: int, is_squamous_only: bool) -> LoggedScore:
    if is_squamous_only:
        truth = squamous_only(truth)
    score = LoggedScore(**confusion(predicted, truth)._asdict())
    if distances := boundary_distances(predicted, truth):
        score.mean_distance_px = distances.mean_px * mask_downsample
        score.hausdorff95_px = distances.hausdorff95_px * mask_downsample
    return score


def _unscored(image_ids: Sequence[int] | None) -> Select[*tuple[Any, ...]]:
    is_logged = and_(LoggedScore.prediction_id == StoredPrediction.id, LoggedScore.version_id == Version.id)
    query = (
        select(
            Image.id.label("image_id"),
            Image.mask_downsample,
            StoredPrediction.id.label("prediction_id"),
            StoredPrediction.mask_raster_id,
            StoredPrediction.squamous_only,
            Version.id.label("version_id"),
            Version.raster_id,
        )
        .select_from(Image)
        .join(StoredPrediction, is_current_prediction())
        .join(Version, Version.id == Image.truth_version_id)
        .outerjoin(LoggedScore, is_logged)
        .where(LoggedScore.prediction_id.is_(None))
    )
    return query if image_ids is None else query.where(Image.id.in_(image_ids))
