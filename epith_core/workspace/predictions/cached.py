"""Reading cached predictions. Nothing here runs a network."""

from functools import lru_cache

from sqlalchemy import select

from epith_core.masks.cleanup import outline_mask
from epith_core.masks.kinds import KindMap
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.masks.settings import OutlineSettings
from epith_core.store.images import get_image, is_current_prediction
from epith_core.store.rasters import load_raster
from epith_core.store.tables import Image, StoredPrediction
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.truth import Origin


def find_prediction(workspace: Workspace, image_id: int, model_hash: str) -> StoredPrediction | None:
    """The model's current prediction of the image."""
    query = select(StoredPrediction).join(Image, is_current_prediction())
    with workspace.database.read() as session:
        return session.scalar(query.where(Image.id == image_id, StoredPrediction.model_hash == model_hash))


def origin_of(prediction: StoredPrediction) -> Origin:
    return Origin("prediction", prediction.model_hash, prediction.model_name)


def saved_settings(prediction: StoredPrediction) -> OutlineSettings:
    return OutlineSettings(**prediction.settings)


def probability_map(workspace: Workspace, prediction: StoredPrediction) -> ProbabilityMap:
    """A prediction's probabilities. They are shared between callers: do not change them."""
    return ProbabilityMap(
        _frozen_raster(workspace, prediction.probability_raster_id), prediction.probability_downsample
    )


def predicted_kinds(workspace: Workspace, prediction: StoredPrediction) -> KindMap | None:
    """They are not in the mask, since a CIN3 that is taken for a gland would go unmeasured until someone noticed."""
    if prediction.kinds_raster_id and prediction.kinds_downsample:
        return KindMap(_frozen_raster(workspace, prediction.kinds_raster_id), prediction.kinds_downsample)
    return None


def predicted_mask(
    workspace: Workspace, prediction: StoredPrediction, settings: OutlineSettings | None = None
) -> Raster:
    """A prediction's mask, by default at the model's saved settings. It is shared: do not change it."""
    if settings is None or settings == saved_settings(prediction):
        return _frozen_raster(workspace, prediction.mask_raster_id)
    return _outlined(workspace, prediction.id, settings)


@lru_cache(maxsize=16)
def _frozen_raster(workspace: Workspace, raster_id: int) -> Raster:
    with workspace.database.read() as session:
        return load_raster(session, raster_id)


@lru_cache(maxsize=16)
def _outlined(workspace: Workspace, prediction_id: int, settings: OutlineSettings) -> Raster:
    with workspace.database.read() as session:
        prediction = session.get_one(StoredPrediction, prediction_id)
        image = get_image(session, prediction.image_id)
    probability = probability_map(workspace, prediction)
    return outline_mask(probability, image.mask_size, image.mask_downsample, prediction.microns_per_pixel, settings)
