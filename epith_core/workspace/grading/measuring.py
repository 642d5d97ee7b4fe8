"""An image's measurements: of its approved truth, or else of the current model's prediction. They are cached."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from epith_core.grading.measurements import MEASURING_VERSION, PIECES_VERSION, Piece
from epith_core.grading.storage import pieces_from_bytes, pieces_to_bytes
from epith_core.progress import Progress, unreported
from epith_core.store.rasters import load_raster
from epith_core.store.tables import Image, StoredPrediction, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.originals import cache_file, open_source
from epith_core.workspace.models import current_model
from epith_core.workspace.predictions.cached import find_prediction
from epith_core.workspace.readings.truth import get_version


@dataclass(frozen=True)
class Outlined:
    """An image, and the mask on which it is measured."""

    image: Image
    raster_id: int
    description: str
    key: bytes
    """A digest of everything that decides the measurements."""


def outlined(workspace: Workspace, image: Image, prediction: StoredPrediction | None = None) -> Outlined | None:
    """A `prediction` that is given is taken even if the image has a truth."""
    if image.truth_version_id is not None and prediction is None:
        return of_version(image, get_version(workspace, image.truth_version_id))
    if prediction := prediction or find_prediction(workspace, image.id, current_model(workspace).content_hash):
        return _of(image, prediction.mask_raster_id, prediction.created_at, f"prediction of {prediction.model_name}")
    return None


def of_version(image: Image, version: Version) -> Outlined:
    return _of(image, version.raster_id, version.created_at, f"approved version {version.number}")


def _of(image: Image, raster_id: int, made_at: datetime, description: str) -> Outlined:
    # A stored mask never changes. Its time tells it from one that got the same id after a backup was restored.
    deciding = MEASURING_VERSION, PIECES_VERSION, raster_id, made_at.isoformat(), image.working_microns_per_pixel
    return Outlined(image, raster_id, description, hashlib.sha256(repr(deciding).encode()).digest())


def is_measured(workspace: Workspace, subject: Outlined) -> bool:
    try:
        with _cache(workspace, subject).open("rb") as file:
            return file.read(len(subject.key)) == subject.key
    except FileNotFoundError:
        return False


def measured(workspace: Workspace, subject: Outlined, progress: Progress = unreported) -> list[Piece]:
    """The measured pieces, before any reviewer's rulings. They are shared between callers: do not change them."""
    path, image = _cache(workspace, subject), subject.image
    if is_measured(workspace, subject):
        return _cached(path, subject.key)
    from epith_core.grading.pipeline import measure  # It loads scikit-image.

    with workspace.database.read() as session:
        mask = load_raster(session, subject.raster_id)
    source = open_source(workspace, image)
    pieces = measure(source, mask, image.mask_downsample, image.working_microns_per_pixel, progress)
    workspace.save_file(path, subject.key + pieces_to_bytes(pieces))
    return pieces


def _cache(workspace: Workspace, subject: Outlined) -> Path:
    """One for each mask, as several readers may be measuring one image."""
    return cache_file(workspace, subject.image.content_hash, f"{subject.raster_id}.measured")


@lru_cache(maxsize=8)
def _cached(path: Path, key: bytes) -> list[Piece]:
    return pieces_from_bytes(path.read_bytes()[len(key) :])
