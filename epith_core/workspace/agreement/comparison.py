"""All the readings side by side, as arrays with a row an image and a column a reader."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import and_, select

from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.progress import Progress, unreported
from epith_core.store.images import ImageFilter, is_current_prediction, passes
from epith_core.store.tables import Image, Overlap, Reading, Scope, StoredPrediction, Version
from epith_core.workspace.agreement.overlaps import log_overlaps
from epith_core.workspace.agreement.statistics import Floats, Integers
from epith_core.workspace.home import Workspace
from epith_core.workspace.models import current_model
from epith_core.workspace.report import trained_image_ids
from epith_core.workspace.training.splits import case_key

Flags = NDArray[np.bool_]
NO_MASK = 0


@dataclass(frozen=True)
class Comparison:
    """It covers the images that two or more have outlined or graded."""

    readers: list[str]
    model: str
    images: pd.DataFrame
    """With id, name, case, disputed and has_consensus."""
    cases: Integers
    grades: NDArray[np.str_]
    """Empty where there is none."""
    masks: Integers
    """Raster ids, or `NO_MASK`. The last column is the model's."""
    blind: Flags
    from_prediction: Flags
    """The outline began as a prediction of any model."""
    flatters_model: Flags
    """The outline began as this model's, or the model was trained on the case."""
    overlaps: pd.DataFrame
    """The dice and the closeness of each pair of masks, and under each grade's name the Dice of that label."""

    @classmethod
    def of(cls, workspace: Workspace, wanted: ImageFilter | None = None, progress: Progress = unreported) -> Self:
        if workspace.is_blind:
            raise InputError("Only a lead of this study can see the agreement.")
        log_overlaps(workspace, progress=progress)
        model = current_model(workspace)
        images, readings, overlaps = _fetch(workspace, wanted, model.content_hash)
        readings = readings[readings.image_id.isin(images.id)]
        readings = readings[readings.duplicated("image_id", keep=False)]
        images = images[images.id.isin(readings.image_id)].reset_index(drop=True)
        readers = sorted(readings.reviewer.unique(), key=str.casefold)
        places = pd.Index(images.id).get_indexer(readings.image_id), pd.Index(readers).get_indexer(readings.reviewer)

        def spread(values: pd.Series, empty: Any, kind: type) -> Any:
            cells = np.full((len(images), len(readers)), empty, object)
            cells[places] = values.to_numpy(object, na_value=empty)
            return cells.astype(kind)

        masks = spread(readings.raster_id, NO_MASK, np.int64)
        predicted = images.predicted_id.to_numpy(np.int64, na_value=NO_MASK) * (np.count_nonzero(masks, axis=1) > 1)
        is_trained = images.id.isin(trained_image_ids(workspace, model)).to_numpy()
        keys = map(case_key, images.case.to_numpy(object, na_value=None), images.content_hash, strict=True)
        return cls(
            *(readers, model.name, images, pd.factorize(pd.Series(keys), sort=True)[0]),
            grades=spread(readings.grade, "", np.str_),
            masks=np.column_stack([masks, predicted]),
            blind=spread(readings.blind, False, bool),
            from_prediction=spread(readings.origin == "prediction", False, bool),
            flatters_model=spread(readings.origin_model_name == model.name, False, bool) | is_trained[:, None],
            overlaps=overlaps,
        )

    @property
    def has_read(self) -> Flags:
        return np.asarray((self.masks[:, :-1] != NO_MASK) | (self.grades != ""))

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Of readers who have an image in common."""
        read = self.has_read
        return [pair for pair in combinations(range(len(self.readers)), 2) if read[:, pair].all(axis=1).any()]

    def dice(self, first: int, second: int) -> Floats:
        """Of two columns of `masks`, for each image. It is NaN unless one has epithelium where both know the pixels."""
        return np.asarray(self._overlaps_of(first, second).dice, float)

    def label_dice(self, first: int, second: int) -> dict[Grade, Floats]:
        """As `dice`, for each grade. It is NaN unless both have labelled grades, and one of them that grade."""
        overlaps = self._overlaps_of(first, second)
        return {grade: np.asarray(overlaps[grade], float) for grade in Grade}

    def closeness(self, first: int, second: int) -> Floats:
        """The Dice, but 1 for two empty outlines and 0 for two with no known pixel in common. It only ranks images."""
        return np.asarray(self._overlaps_of(first, second).closeness, float)

    def _overlaps_of(self, first: int, second: int) -> pd.DataFrame:
        return self.overlaps.reindex(_pair_keys(*np.sort(self.masks[:, [first, second]], axis=1).T))


def _pair_keys(lower_ids: Integers, higher_ids: Integers) -> Integers:
    return lower_ids << 32 | higher_ids


def _fetch(workspace: Workspace, wanted: ImageFilter | None, model_hash: str) -> Sequence[pd.DataFrame]:
    consensus = select(Version.id).filter_by(image_id=Image.id, scope=Scope.CONSENSUS, withdrawn=False)
    images = (
        select(Image.id, Image.name, Image.case.label("case"), Image.content_hash, Image.disputed)
        .add_columns(consensus.exists().label("has_consensus"), StoredPrediction.mask_raster_id.label("predicted_id"))
        .outerjoin(StoredPrediction, and_(is_current_prediction(), StoredPrediction.model_hash == model_hash))
        .where(*([passes(wanted, model_hash)] if wanted else []))
        .order_by(Image.id)
    )
    readings = (
        select(Reading.image_id, Reading.reviewer, Reading.grade, Reading.blind)
        .add_columns(Version.raster_id, Version.origin, Version.origin_model_name)
        .outerjoin(Version, Version.id == Reading.version_id)
        .where(Reading.version_id.is_not(None) | Reading.grade.is_not(None))
    )
    with workspace.database.read() as session:
        results = (session.connection().execute(query) for query in (images, readings, select(Overlap.__table__)))
        *tables, counts = (pd.DataFrame(result.all(), columns=list(result.keys())) for result in results)
    by_grade = [
        {grade: 2 * both / (both + either) for grade, (both, either) in (each or {}).items()}
        for each in counts.pop("by_grade")
    ]
    counts = counts.astype("int64")
    dice = 2 * counts.shared / (2 * counts.shared + counts.first_only + counts.second_only)
    overlaps = pd.DataFrame({"dice": dice, "closeness": dice.fillna((counts.known > 0).astype(float))})
    overlaps = overlaps.join(pd.DataFrame(by_grade, columns=list(map(str, Grade)), dtype=float))
    return *tables, overlaps.set_axis(_pair_keys(counts.first_raster_id.to_numpy(), counts.second_raster_id.to_numpy()))
