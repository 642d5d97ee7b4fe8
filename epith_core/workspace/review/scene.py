"""What a reviewer has on screen. The browser sends it back with every request, so that a command which arrives late,
even after a restart, is still applied to what it was given on."""

from dataclasses import dataclass, replace
from typing import Self

from epith_core.errors import InputError, MissingError
from epith_core.geometry import Box
from epith_core.masks.kinds import KindMap
from epith_core.masks.labelled import squamous_only
from epith_core.masks.raster import Raster
from epith_core.masks.settings import PRESETS, OutlineSettings
from epith_core.masks.tools.inheriting import with_inherited_labels
from epith_core.masks.tools.operations import painted_pixels
from epith_core.store.images import get_image
from epith_core.store.rasters import box_around
from epith_core.store.tables import Image, StoredPrediction
from epith_core.workspace.home import Workspace
from epith_core.workspace.predictions.cached import origin_of, predicted_kinds, predicted_mask, saved_settings
from epith_core.workspace.readings.drafts import Desk
from epith_core.workspace.readings.people import hides_prediction
from epith_core.workspace.readings.study import reviewed_by


@dataclass(frozen=True)
class Shown:
    """A scene as it travels."""

    image_id: int
    content_hash: str
    """Another workspace on the same port has the same ids."""
    reviewer: str
    prediction_id: int | None = None
    """None while there is none, or it is hidden."""
    preset: str | None = None
    threshold: float | None = None
    """These two replace the model's saved settings."""
    outlining: bool = False
    """The screen said that a prediction was on its way."""
    consensus: bool = False
    """A lead had all the readings before her, to settle them."""


@dataclass(frozen=True)
class Scene:
    workspace: Workspace
    """With only what was there for this reader to see."""
    shown: Shown
    image: Image
    prediction: StoredPrediction | None

    @classmethod
    def of(cls, workspace: Workspace, shown: Shown) -> Self:
        hides = shown.prediction_id is None and hides_prediction(workspace, shown.reviewer)
        return cls._in(reviewed_by(workspace, shown.reviewer, consensus=shown.consensus, hides_prediction=hides), shown)

    def again(self) -> Self:
        """With the image as it is now."""
        return self._in(self.workspace, self.shown)

    @classmethod
    def _in(cls, workspace: Workspace, shown: Shown) -> Self:
        if shown.preset is not None and shown.preset not in PRESETS:
            raise InputError(f"There is no clean-up named {shown.preset}.")
        with workspace.database.read() as session:
            image, number = get_image(session, shown.image_id), shown.prediction_id
            prediction = session.get(StoredPrediction, number) if number is not None and 0 < number < 2**31 else None
        if image.content_hash != shown.content_hash:
            raise MissingError("This image is not in the workspace.")
        if number is not None and (prediction is None or prediction.image_id != image.id):
            raise MissingError(f"This prediction of {image.name} is not in the workspace.")
        return cls(workspace, shown, image, prediction)

    @property
    def desk(self) -> Desk:
        return Desk(self.workspace, self.image.id, self.shown.reviewer, self.shown.consensus)

    def settings(self, prediction: StoredPrediction) -> OutlineSettings:
        saved = saved_settings(prediction)
        clean_up = saved if self.shown.preset is None else PRESETS[self.shown.preset]
        return replace(clean_up, threshold=saved.threshold if self.shown.threshold is None else self.shown.threshold)

    def predicted(self) -> Raster | None:
        """Shared between callers: do not change it."""
        if self.prediction is None:
            return None
        return predicted_mask(self.workspace, self.prediction, self.settings(self.prediction))

    def predicted_kinds(self) -> KindMap | None:
        return predicted_kinds(self.workspace, self.prediction) if self.prediction else None

    def outline(self, box: Box | None = None) -> Raster:
        """What an edit would start from. With a `box`, only that part is to be trusted."""
        predicted = self.predicted() if self.desk.state().origin is None else None
        return predicted or self.desk.working_mask(box)

    def compared_outline(self, box: Box | None = None) -> Raster:
        """The reviewer's mask as the prediction is scored against it: without its glands, if that has none."""
        mask = self.desk.working_mask(box)
        return squamous_only(mask) if self.prediction and self.prediction.squamous_only else mask

    def labelled_like_neighbours(self, patch: Raster) -> Raster:
        return with_inherited_labels(patch, self.outline(box_around(patch.chunks).grow(1)))

    def begin_draft(self, tool: str = "start") -> bool:
        """With neither a draft nor a truth, start from the prediction on screen. Returns whether it did.

        Strokes drawn while that prediction was being made are corrections to it, so it goes beneath them.
        """
        desk, state = self.desk, self.desk.state()
        if state.origin is not None and not state.awaits_prediction:
            return False
        if self.prediction is None:
            if self.shown.outlining != state.awaits_prediction:
                desk.await_prediction(self.shown.outlining)
            return False
        early_strokes = painted_pixels(desk.working_mask())
        desk.start_from(self.predicted(), origin_of(self.prediction), tool=tool)
        if early_strokes.chunks:
            desk.apply("brush", self.labelled_like_neighbours(early_strokes))
        return True
