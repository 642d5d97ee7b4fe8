"""Logging metrics whenever a prediction meets an approved truth."""

from sqlalchemy import and_, select

from epith_core.masks.labelled import squamous_only
from epith_core.masks.metrics import boundary_distances, confusion
from epith_core.store.images import is_current_prediction
from epith_core.store.rasters import load_raster
from epith_core.store.tables import Image, LoggedScore, StoredPrediction, Version
from epith_core.workspace.agreement.overlaps import log_overlaps
from epith_core.workspace.home import Workspace


def log_scores(workspace: Workspace, image_id: int | None = None) -> None:
    """Score each current prediction that has not yet met its image's latest truth; by default, in all images.

    One image's readings are compared with each other too, so that the Agreement screen has nothing left to count.
    """
    if image_id is not None:
        log_overlaps(workspace, image_id)
    query = (
        select(
            StoredPrediction.id,
            StoredPrediction.mask_raster_id,
            Version.id,
            Version.raster_id,
            Image.mask_downsample,
            StoredPrediction.squamous_only,
        )
        .select_from(Image)
        .join(StoredPrediction, is_current_prediction())
        .join(Version, Version.id == Image.truth_version_id)
        .outerjoin(
            LoggedScore, and_(LoggedScore.prediction_id == StoredPrediction.id, LoggedScore.version_id == Version.id)
        )
        .where(LoggedScore.prediction_id.is_(None))
    )
    with workspace.database.read() as session:
        unscored = session.execute(query if image_id is None else query.where(Image.id == image_id)).all()
    for prediction_id, predicted_id, version_id, truth_id, downsample, is_squamous_only in unscored:
        with workspace.database.read() as session:
            if session.get(Version, version_id) is None:
                continue
            predicted, truth = load_raster(session, predicted_id), load_raster(session, truth_id)
        if is_squamous_only:
            truth = squamous_only(truth)
        score = LoggedScore(prediction_id=prediction_id, version_id=version_id, **confusion(predicted, truth)._asdict())
        if distances := boundary_distances(predicted, truth):
            score.mean_distance_px = distances.mean_px * downsample
            score.hausdorff95_px = distances.hausdorff95_px * downsample
        with workspace.database.write() as session:
            if session.get(Version, version_id) and not session.get(LoggedScore, (prediction_id, version_id)):
                session.add(score)
