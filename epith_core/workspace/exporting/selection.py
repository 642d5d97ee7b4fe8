"""The images that an export covers, with the names that their files get."""

from dataclasses import dataclass

from sqlalchemy import select

from epith_core.masks.files.names import unique_stems
from epith_core.store.images import is_current_prediction
from epith_core.store.tables import Image, Prediction
from epith_core.workspace.exporting.request import ExportRequest, Source
from epith_core.workspace.home import Workspace
from epith_core.workspace.library import image_ids
from epith_core.workspace.models import current_model, find_model


@dataclass(frozen=True)
class Chosen:
    image: Image
    stem: str
    """The same whichever images are exported, so that two exports to one folder cannot overwrite each other's."""
    with_truth: bool
    prediction: Prediction | None


@dataclass(frozen=True)
class Selection:
    chosen: list[Chosen]
    lacking: int
    """Images that pass the filter, but have nothing of what was asked for."""


def select_for(workspace: Workspace, request: ExportRequest) -> Selection:
    model = find_model(workspace, request.model) if request.model else current_model(workspace)
    wanted = set(image_ids(workspace, request.wanted))
    predictions = (
        select(Prediction).join(Image, is_current_prediction()).where(Prediction.model_hash == model.content_hash)
    )
    with workspace.database.read() as session:
        images = session.scalars(select(Image).order_by(Image.id)).all()
        by_image = {} if request.source == Source.TRUTH else {row.image_id: row for row in session.scalars(predictions)}
    chosen = []
    for image, stem in zip(images, unique_stems(image.name for image in images), strict=True):
        with_truth = request.source != Source.PREDICTION and image.truth_version_id is not None
        if image.id in wanted and (with_truth or image.id in by_image):
            chosen.append(Chosen(image, stem, with_truth, by_image.get(image.id)))
    return Selection(chosen, len(wanted) - len(chosen))
