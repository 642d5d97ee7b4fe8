"""The workspace's images: adding, listing, describing, relinking and deleting them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.images.reader import check_pixels, companion_files, open_image
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.raster import Raster
from epith_core.progress import Progress, unreported
from epith_core.scale import Scale
from epith_core.store import images as queries
from epith_core.store.images import ImageFilter, ImageStatus
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images import originals
from epith_core.workspace.images.file_scale import with_estimate
from epith_core.workspace.images.grids import scale_and_grid
from epith_core.workspace.metrics.score_log import log_scores
from epith_core.workspace.models import current_model
from epith_core.workspace.readings.grade_log import add_imported_grade
from epith_core.workspace.readings.truth import add_imported_version


@dataclass(frozen=True)
class Candidate:
    """A file that has been checked, and the row that it would have. For a known file, `image` has an id."""

    files: list[Path]
    image: Image

    @property
    def is_new(self) -> bool:
        return self.image.id is None


@dataclass(frozen=True)
class Listed:
    image: Image
    status: ImageStatus
    prediction_id: int | None


def examine(
    workspace: Workspace, path: Path, name: str | None = None, scale: Scale | None = None, *, estimate: bool = True
) -> Candidate:
    """Check a file without storing anything. A typed scale beats the file's own, which beats a magnification.

    Without `estimate`, a picture's scale is estimated later, when something goes by it.
    """
    name = name or path.name
    with open_image(path, name) as source:
        files = [path, *companion_files(path)]
        content_hash = originals.hash_of(files)
        image = _with_hash(workspace, content_hash)
        if image is None:
            check_pixels(source)
            image = _new_image(name, content_hash, *scale_and_grid(source, scale))
            if estimate:
                image.scale = with_estimate(image.scale, source)
            image.scale_checked = estimate or image.estimated_microns_per_pixel is not None
        else:
            image.scale = image.scale.overridden_by(scale)
    return Candidate(files, image)


def add_image(
    workspace: Workspace,
    candidate: Candidate,
    *,
    author: str,
    batch: str,
    case: str | None = None,
    grade: Grade | None = None,
    truth: Raster | None = None,
    in_place: bool = False,
    progress: Progress = unreported,
) -> Image:
    """Store an image with its details, all or nothing. A known image keeps its name and takes the details given.

    `truth` must be of `candidate.image.mask_size`.
    """
    wanted, path = candidate.image, candidate.files[0]
    with workspace.lock(f"image-{wanted.content_hash[:2]}"):
        known = _with_hash(workspace, wanted.content_hash)
        try:
            if known is None or not originals.is_available(workspace, known):
                originals.prepare_for_viewing(workspace, path, wanted.content_hash, wanted.name, progress)
                wanted.in_place, wanted.file_bytes = in_place, path.stat().st_size
                wanted.location = (
                    str(path.resolve())
                    if in_place
                    else originals.keep_original(workspace, candidate.files, wanted.content_hash)
                )
            with workspace.database.write() as session:
                if known is None:
                    wanted.batch = batch
                    image = session.merge(wanted)
                    session.flush()
                else:
                    image = queries.get_image(session, known.id)
                    image.scale = replace(wanted.scale, estimated_microns_per_pixel=image.estimated_microns_per_pixel)
                    if wanted.location is not None:
                        image.location, image.in_place = wanted.location, wanted.in_place
                _describe(session, image, author, case, grade, truth)
        except BaseException:
            if known is None:
                originals.remove_files(workspace, wanted.content_hash)
            raise
    if known is not None:
        log_scores(workspace, image.id)
    return image


def describe_image(
    workspace: Workspace,
    image_id: int,
    *,
    author: str,
    scale: Scale | None = None,
    case: str | None = None,
    grade: Grade | None = None,
    truth: Raster | None = None,
) -> None:
    """Give imported details to an image that is already there, all or nothing."""
    with workspace.database.write() as session:
        image = queries.get_image(session, image_id)
        image.scale = image.scale.overridden_by(scale)
        _describe(session, image, author, case, grade, truth)
    log_scores(workspace, image_id)


def get_image(workspace: Workspace, image_id: int) -> Image:
    with workspace.database.read() as session:
        return queries.get_image(session, image_id)


def list_images(
    workspace: Workspace, wanted: ImageFilter | None = None, offset: int = 0, limit: int | None = None
) -> list[Listed]:
    query = queries.select_images(wanted or ImageFilter(), current_model(workspace).content_hash)
    with workspace.database.read() as session:
        rows = session.execute(query.offset(offset).limit(limit))
        return [Listed(image, ImageStatus(status), prediction_id) for image, status, prediction_id in rows]


def image_ids(workspace: Workspace, wanted: ImageFilter | None = None) -> list[int]:
    query = queries.select_images(wanted or ImageFilter(), current_model(workspace).content_hash)
    with workspace.database.read() as session:
        return list(session.connection().scalars(query.with_only_columns(Image.id)))


def file_names_and_sizes(workspace: Workspace) -> set[tuple[str, int]]:
    with workspace.database.read() as session:
        return {(name, size) for name, size in session.connection().execute(select(Image.name, Image.file_bytes))}


def set_case(workspace: Workspace, ids: Sequence[int], case: str | None) -> None:
    with workspace.database.write() as session:
        for image_id in ids:
            queries.get_image(session, image_id).case = _clean_case(case)


def relink(workspace: Workspace, image_id: int, path: Path) -> None:
    """Point an image at the place to which its file has moved."""
    image, candidate = get_image(workspace, image_id), examine(workspace, path)
    if candidate.image.id != image.id:
        raise InputError(f"{path.name} is not the file that was imported as {image.name}: its content differs.")
    add_image(workspace, candidate, author="", batch=image.batch, in_place=True)


def delete_image(workspace: Workspace, image_id: int) -> None:
    """Delete an image with its predictions, drafts, versions, grades and scores."""
    content_hash = get_image(workspace, image_id).content_hash
    with workspace.lock(f"image-{content_hash[:2]}"):
        with workspace.database.write() as session:
            session.execute(delete(Image).filter_by(id=image_id))
        originals.remove_files(workspace, content_hash)


def _describe(
    session: Session, image: Image, author: str, case: str | None, grade: Grade | None, truth: Raster | None
) -> None:
    image.case = _clean_case(case) or image.case
    if truth is not None:
        add_imported_version(session, image, truth, author)
    if grade is not None:
        add_imported_grade(session, image, grade, author)


def _with_hash(workspace: Workspace, content_hash: str) -> Image | None:
    with workspace.database.read() as session:
        return session.scalar(select(Image).filter_by(content_hash=content_hash))


def _new_image(name: str, content_hash: str, scale: Scale, grid: MaskGrid) -> Image:
    return Image(
        name=name,
        content_hash=content_hash,
        width=grid.image_size.width,
        height=grid.image_size.height,
        origin_x=grid.bounds_origin[0],
        origin_y=grid.bounds_origin[1],
        scale=scale,
        mask_downsample=grid.downsample,
    )


def _clean_case(case: str | None) -> str | None:
    return (case or "").strip() or None
