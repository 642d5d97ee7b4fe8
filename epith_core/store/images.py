"""Finding images: by id, and by what the list's filters and orders ask."""

import random
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, case, exists, func, or_, select, text
from sqlalchemy.orm import Session

from epith_core.errors import MissingError
from epith_core.scale import COARSEST_ESTIMATE, DOUBTFUL_RATIO, FINEST_ESTIMATE, ScaleOrigin
from epith_core.store.blinding import CODE_LENGTH, CODE_PREFIX, Blinding
from epith_core.store.own_columns import has_own_value
from epith_core.store.tables import Draft, Image, StoredPrediction

NO_GRADE = "Not graded"
SQUAMOUS_ONLY_SETTING = "squamous_only"
# As text, since a third table's columns in a join's condition would keep SQLAlchemy from finding its left side.
_IS_SQUAMOUS_ONLY = text(f"(EXISTS (SELECT 1 FROM settings WHERE key = '{SQUAMOUS_ONLY_SETTING}' AND value <> ''))")


class ImageStatus(StrEnum):
    NEW = "new"
    PREDICTED = "predicted"
    DRAFT = "draft"
    APPROVED = "approved"
    DISPUTED = "disputed"


class Order(StrEnum):
    IMPORTED = "imported"
    NEWEST = "newest"
    """The latest import first, and each import in its own order."""
    NAME = "name"
    LEAST_SURE = "least-sure"


@dataclass(frozen=True)
class ImageFilter:
    """Which images, in what order. An empty field lets all through."""

    search: str = ""
    statuses: tuple[ImageStatus, ...] = ()
    grades: tuple[str, ...] = ()
    order: Order = Order.IMPORTED
    own_values: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Headings of the user's own columns, each with the values that pass."""

    @property
    def lets_all_through(self) -> bool:
        return self == ImageFilter(order=self.order)


def get_image(session: Session, image_id: int) -> Image:
    image = session.get(Image, image_id) if 0 < image_id < 2**31 else None
    if image is None:
        raise MissingError("This image is not in the workspace. It may have been deleted.")
    return image


def is_current_prediction() -> ColumnElement[bool]:
    """Joins an image to each model's prediction at its present scale, of the epithelium that the workspace wants.

    Getting an estimate hides nothing: a prediction at the assumed ×10 stands in until its model has run again.
    """
    stands_in = and_(StoredPrediction.scale_origin == ScaleOrigin.ASSUMED, Image.scale_origin == ScaleOrigin.ESTIMATED)
    return and_(
        StoredPrediction.image_id == Image.id,
        or_(StoredPrediction.microns_per_pixel == Image.working_microns_per_pixel, stands_in),
        ~StoredPrediction.superseded,
        StoredPrediction.squamous_only == _IS_SQUAMOUS_ONLY,
    )


def has_doubtful_scale() -> ColumnElement[bool]:
    """`Scale.is_doubtful`, as a condition on `Image`."""
    stated, estimated = (
        case(
            (microns < FINEST_ESTIMATE, FINEST_ESTIMATE),
            (microns > COARSEST_ESTIMATE, COARSEST_ESTIMATE),
            else_=microns,
        )
        for microns in (Image.working_microns_per_pixel, Image.estimated_microns_per_pixel)
    )
    return or_(stated >= DOUBTFUL_RATIO * estimated, estimated >= DOUBTFUL_RATIO * stated)


def select_images(wanted: ImageFilter, model_hash: str, blinding: Blinding | None = None) -> Select[Image, str, int]:
    """Each image with its status and the id of that model's prediction, if any. A blinding may shuffle them."""
    has_draft = exists().where(
        Draft.image_id == Image.id,
        Draft.position > 0,
        Draft.base_version_id.is_not_distinct_from(Image.truth_version_id),
    )
    status = case(
        (Image.disputed, ImageStatus.DISPUTED.value),
        (has_draft, ImageStatus.DRAFT.value),
        (Image.truth_version_id.is_not(None), ImageStatus.APPROVED.value),
        (StoredPrediction.id.is_not(None), ImageStatus.PREDICTED.value),
        else_=ImageStatus.NEW.value,
    )
    query = select(Image, status.label("status"), StoredPrediction.id).outerjoin(
        StoredPrediction, and_(is_current_prediction(), StoredPrediction.model_hash == model_hash)
    )
    if search := wanted.search.strip():
        # A lead can look up the code under which blind readers know an image.
        is_code = func.substr(Image.content_hash, 1, CODE_LENGTH) == search.removeprefix(CODE_PREFIX)
        texts = (each.icontains(search, autoescape=True) for each in (Image.name, Image.case))
        query = query.where(or_(is_code, *texts))
    if wanted.statuses:
        query = query.where(status.in_(wanted.statuses))
    if wanted.grades:
        query = query.where(func.coalesce(Image.grade, NO_GRADE).in_(wanted.grades))
    query = query.where(*(has_own_value(heading, values) for heading, values in wanted.own_values))
    orders: dict[Order, list[Any]] = {
        Order.IMPORTED: [],
        Order.NEWEST: [func.min(Image.id).over(partition_by=Image.batch).desc()],
        Order.NAME: [func.lower(Image.name)],
        Order.LEAST_SURE: [StoredPrediction.uncertainty.desc().nulls_last()],
    }
    order = _shuffled_for(blinding.reader) if blinding and blinding.shuffles else orders[wanted.order]
    return query.order_by(*order, Image.id)


def _shuffled_for(reader: str) -> list[Any]:
    """By some digits of the images' hashes, which her name picks. Her order thus lasts, and new images mingle."""
    return [func.substr(Image.content_hash, 1 + place, 1) for place in random.Random(reader).sample(range(64), 8)]


def passes(wanted: ImageFilter, model_hash: str) -> ColumnElement[bool]:
    """The filter as a condition on `Image`, for another query."""
    return Image.id.in_(select_images(wanted, model_hash).with_only_columns(Image.id).order_by(None).correlate(None))
