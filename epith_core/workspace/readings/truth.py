"""Approved versions of an image's ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, cast

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from epith_core.errors import InputError, MissingError
from epith_core.geometry import Box
from epith_core.grading.grades import worst
from epith_core.masks.mask import (
    EPITHELIUM,
    UNKNOWN,
    apply_patch,
    blank_mask,
    count_flags,
    label_areas,
    replacement,
)
from epith_core.masks.raster import Raster
from epith_core.store.blinding import lifted
from epith_core.store.rasters import load_raster, save_rasters
from epith_core.store.tables import HasOrigin, Image, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.study import Signature
from epith_core.workspace.readings.verdicts import settle

OriginKind = Literal["imported", "blank", "prediction"]


@dataclass(frozen=True)
class Origin:
    """What a truth began as. Later versions that build on it inherit this."""

    kind: OriginKind
    model_hash: str | None = None
    model_name: str | None = None

    @classmethod
    def of(cls, row: HasOrigin) -> Self:
        return cls(cast(OriginKind, row.origin), row.origin_model_hash, row.origin_model_name)

    def stamp(self, row: HasOrigin) -> None:
        row.origin, row.origin_model_hash, row.origin_model_name = self.kind, self.model_hash, self.model_name


IMPORTED, BLANK = Origin("imported"), Origin("blank")


def versions(workspace: Workspace, image_id: int) -> list[Version]:
    """Newest first."""
    with workspace.database.read() as session:
        return list(session.scalars(select(Version).filter_by(image_id=image_id).order_by(Version.number.desc())))


def get_version(workspace: Workspace, version_id: int) -> Version:
    with workspace.database.read() as session:
        version = session.get(Version, version_id)
    if version is None:
        raise MissingError("This version is not in the workspace. Its image may have been deleted.")
    return version


def version_mask(workspace: Workspace, version_id: int, box: Box | None = None) -> Raster:
    raster_id = get_version(workspace, version_id).raster_id
    with workspace.database.read() as session:
        return load_raster(session, raster_id, box)


def truth_mask(workspace: Workspace, image: Image) -> Raster | None:
    """The truth, as of when `image` was fetched."""
    return None if image.truth_version_id is None else version_mask(workspace, image.truth_version_id)


def add_imported_versions(session: Session, masks: Sequence[tuple[Image, Raster]], signature: Signature) -> None:
    """Approve masks from files."""
    add_versions(session, [(image, _as_truth_of(image, mask)) for image, mask in masks], signature, IMPORTED, 0)


def _as_truth_of(image: Image, mask: Raster) -> Raster:
    if mask.size != image.mask_size:
        raise InputError(
            f"The mask is {mask.size.width} × {mask.size.height} px, "
            f"but {image.name} needs {image.mask_size.width} × {image.mask_size.height}."
        )
    stored = blank_mask(image.mask_size, slide=image.is_slide)
    apply_patch(stored, replacement(stored, mask))
    return stored


def add_versions(
    session: Session,
    masks: Sequence[tuple[Image, Raster]],
    signature: Signature,
    origin: Origin,
    changed_pixels: int,
    sources: dict[str, Any] | None = None,
) -> list[Version]:
    """One for each of these different images."""
    ids = [image.id for image, _ in masks]
    latest = select(Version.image_id, func.max(Version.number)).where(Version.image_id.in_(ids))
    with lifted(session):
        last_numbers = dict(session.execute(latest.group_by(Version.image_id)).all())
    raster_ids, added = save_rasters(session, [(image.id, mask) for image, mask in masks]), []
    for (image, mask), raster_id in zip(masks, raster_ids, strict=True):
        version = Version(
            image_id=image.id,
            number=last_numbers.get(image.id, 0) + 1,
            raster_id=raster_id,
            author=signature.name,
            scope=signature.scope,
            blind=signature.blind,
            known_pixels=count_flags(mask, UNKNOWN, 0),
            epithelium_pixels=count_flags(mask, UNKNOWN | EPITHELIUM, EPITHELIUM),
            grade=worst(label_areas(mask)),
            changed_pixels=changed_pixels,
            sources=sources,
        )
        origin.stamp(version)
        session.add(version)
        settle(session, image)
        added.append(version)
    return added


def withdraw_version(session: Session, image: Image, version_id: int) -> None:
    """What held before it holds again."""
    session.get_one(Version, version_id).withdrawn = True
    settle(session, image)
