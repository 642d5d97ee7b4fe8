"""The commands that label epithelium. None moves the outline, and a label of None takes one away."""

from typing import Annotated

import numpy as np
import shapely
from msgspec import Meta

from epith_core.grading.suggestions import Stretch, area_of
from epith_core.masks.chunkwise import combine
from epith_core.masks.components import object_at
from epith_core.masks.labelled import is_glandular, is_graded
from epith_core.masks.labels import Label
from epith_core.masks.mask import EPITHELIUM, LABEL
from epith_core.masks.outlines import to_raster
from epith_core.masks.raster import Raster
from epith_core.masks.tools import operations
from epith_core.workspace.grading.measuring import measured
from epith_core.workspace.review.commands import Path, Question, Radius, SentPoint
from epith_core.workspace.review.gestures import Brush, Gesture, on_mask, pixel_at
from epith_core.workspace.review.judgements import measured_on_screen
from epith_core.workspace.review.scene import Scene


class LabelStretch(Gesture, tag="label-stretch", frozen=True):
    points: Path
    radius: Radius
    """A drag straight across a strip labels as much of it as the brush is wide."""
    label: Label | None

    def patch(self, scene: Scene) -> Raster:
        from epith_core.grading.stretching import stretch  # It loads scikit-image.

        image, value = scene.image, operations.labelling(self.label)
        length = 2 * self.radius / image.mask_downsample
        return stretch(image.mask_size, scene.outline, on_mask(scene, self.points), length, value)


class LabelPiece(Gesture, tag="label-piece", frozen=True):
    point: SentPoint
    label: Label | None

    def patch(self, scene: Scene) -> Raster:
        piece = object_at(scene.outline(), *pixel_at(scene, self.point))
        return operations.patch_where(piece, operations.labelling(self.label))


class LabelPixels(Brush, tag="label-pixels", frozen=True):
    label: Label | None = None

    def value(self) -> int:
        return operations.labelling(self.label)


class AcceptKinds(Gesture, tag="accept-kinds", frozen=True):
    """Takes the prediction's kinds as labels, for the epithelium that has none."""

    def patch(self, scene: Scene) -> Raster:
        if (kinds := scene.predicted_kinds()) is None:
            raise Question("refused", "No prediction on screen tells squamous epithelium from glandular.")
        bare = combine(lambda flags: flags & (EPITHELIUM | LABEL) == EPITHELIUM, scene.outline())
        squamous, glandular = (np.uint8(operations.labelling(kind)) for kind in (Label.SQUAMOUS, Label.GLANDULAR))
        labelled = kinds.labelled(bare, scene.image.mask_downsample)
        return combine(lambda flags: np.where(is_glandular(flags), glandular, squamous) * (flags > 0), labelled)


class AcceptStretches(Gesture, tag="accept-stretches", frozen=True):
    """Takes suggested stretches as labels, but for epithelium that the reader has graded already."""

    measured: str
    """The key of the measurements on screen."""
    stretches: Annotated[list[Stretch], Meta(max_length=100_000)]

    def patch(self, scene: Scene) -> Raster:
        pieces = {each.number: each for each in measured(scene.workspace, measured_on_screen(scene, self.measured))}
        patch, step = Raster(scene.image.mask_size), scene.image.mask_downsample
        for stretch in self.stretches:
            piece = pieces.get(stretch.piece)
            if piece is None or not 1 <= stretch.first <= stretch.last <= len(piece.segments):
                raise Question("refused", "This image has no such stretch. Look at the Measure tab again.")
            area = shapely.transform(area_of(stretch, piece, step), lambda corners: corners / step)
            own = to_raster([area], patch.size, operations.labelling(Label(stretch.grade)))
            for key in own.chunks:
                patch.set_chunk(key, patch.chunk(key) * (own.chunk(key) == 0) | own.chunk(key))
        return combine(lambda wanted, flags: wanted * ~(is_graded(flags) | is_glandular(flags)), patch, scene.outline())


AnyLabelling = LabelStretch | LabelPiece | LabelPixels | AcceptKinds | AcceptStretches
