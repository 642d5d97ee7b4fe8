"""The commands that replace a draft as a whole. Each can be undone."""

from epith_core.errors import InputError
from epith_core.geometry import Box
from epith_core.workspace.predictions.cached import origin_of
from epith_core.workspace.readings.truth import BLANK
from epith_core.workspace.review.commands import OutlineCommand, RowId
from epith_core.workspace.review.scene import Scene


class Begin(OutlineCommand, tag="begin", frozen=True):
    """The prediction that a draft was waiting for has come on screen."""

    def perform(self, scene: Scene) -> Box | None:
        return scene.image.mask_size.box if scene.begin_draft() else None


class StartFromPrediction(OutlineCommand, tag="start-from-prediction", frozen=True):
    def perform(self, scene: Scene) -> Box | None:
        if scene.prediction is None:
            raise InputError("No prediction was on screen to start from.")
        return scene.desk.start_from(scene.predicted(), origin_of(scene.prediction)).changed


class StartFromNothing(OutlineCommand, tag="start-from-nothing", frozen=True):
    def perform(self, scene: Scene) -> Box | None:
        return scene.desk.start_from(None, BLANK).changed


class StartFromMajority(OutlineCommand, tag="start-from-majority", frozen=True):
    def perform(self, scene: Scene) -> Box | None:
        return scene.desk.start_from_majority().changed


class Restore(OutlineCommand, tag="restore", frozen=True):
    version_id: RowId

    def perform(self, scene: Scene) -> Box | None:
        return scene.desk.restore(self.version_id).changed


class ContinueFrom(OutlineCommand, tag="continue-from", frozen=True):
    reviewer: str

    def perform(self, scene: Scene) -> Box | None:
        return scene.desk.continue_from(self.reviewer).changed


AnyRestart = Begin | StartFromPrediction | StartFromNothing | StartFromMajority | Restore | ContinueFrom
