"""The workspace's images: adding, listing, describing, relinking and deleting them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from epith_core.errors import ConflictError, InputError
from epith_core.grading.grades import Grade
from epith_core.grouping import in_groups
from epith_core.images.levels import IN_MEMORY_PIXELS
from epith_core.images.reader import check_pixels, open_image
from epith_core.images.refusals import refusing
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.raster import Raster
from epith_core.progress import Progress, unreported
from epith_core.scale import Scale
from epith_core.store import images as queries
from epith_core.store.images import ImageFilter, ImageStatus
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images import originals
from epith_core.workspace.images.file_scale import dropped_tag_notice, with_estimate
from epith_core.workspace.images.grids import scale_and_grid
from epith_core.workspace.images.identity import ImageFile, identify, stamp_of
from epith_core.workspace.images.in_place import record_check
from epith_core.workspace.metrics.score_log import log_scores
from epith_core.workspace.models import current_model
from epith_core.workspace.readings.grade_log import add_imported_grades
from epith_core.workspace.readings.study import Signature
from epith_core.workspace.readings.truth import add_imported_versions
from epith_core.workspace.readings.verdicts import settling_together


@dataclass(frozen=True)
class Candidate:
    """A file that has been checked, and the row that it would have. For a known file, `image` has an id."""

    file: ImageFile
    image: Image
    own_microns_per_pixel: float | None = None
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Details:
    """What an import says of an image. `truth` must be of the image's `mask_size`."""

    case: str | None = None
    grade: Grade | None = None
    note: str | None = None
    truth: Raster | None = None
    own_columns: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Addition(Details):
    """A new image."""

    candidate: Candidate
    in_place: bool = False


@dataclass(frozen=True)
class Listed:
    image: Image
    status: ImageStatus
    prediction_id: int | None


def examine(
    workspace: Workspace, path: Path, name: str | None = None, scale: Scale | None = None, *, estimate: bool = True
) -> Candidate:
    """Check a file's largest image without storing anything."""
    file = identify(path, name)[0]
    known = known_images(workspace, [file.content_hash]).get(file.content_hash)
    return Candidate(file, known) if known else inspect(file, scale, estimate=estimate)


def inspect(file: ImageFile, scale: Scale | None, *, estimate: bool, decode: bool = True) -> Candidate:
    """Check an image that the workspace lacks. A typed scale beats the file's own, which beats a magnification.

    Without `estimate`, a picture's scale is estimated later, when something goes by it.
    """
    with open_image(file.paths[0], file.name, file.scene_number) as source:
        if decode:
            check_pixels(source)
        image = _new_image(file, *scale_and_grid(source, scale))
        if estimate:
            image.scale = with_estimate(image.scale, source)
        image.scale_checked = estimate or image.estimated_microns_per_pixel is not None
        dropped = dropped_tag_notice(file.name, source, image.scale)
        return Candidate(file, image, source.microns_per_pixel, (dropped,) if dropped else ())


def add_image(workspace: Workspace, candidate: Candidate, *, author: str, batch: str, **details: Any) -> Image:
    """Store a new image with the `details` of an `Addition`. A known one stays as it is."""
    if candidate.image.id is not None:
        return candidate.image
    return add_images(workspace, [Addition(candidate, **details)], author=author, batch=batch)[0]


def add_images(
    workspace: Workspace, additions: Sequence[Addition], *, author: str, batch: str, progress: Progress = unreported
) -> list[Image]:
    """Store them all, or none."""
    files = {each.candidate.file.content_hash: each.candidate.file for each in additions}
    with _locked(workspace, files):
        for known in known_images(workspace, files):
            raise ConflictError(f"{files[known].name} was added by someone else meanwhile. Import it again.")
        try:
            with workspace.staging() as staging:
                for each in additions:
                    image, file = each.candidate.image, each.candidate.file
                    image.location = _take_in(workspace, image, file, each.in_place, staging, progress)
                    image.in_place, image.batch = each.in_place, batch
            signature = Signature.of_import(workspace, author)
            with workspace.database.write() as session:
                images = [session.merge(each.candidate.image) for each in additions]
                session.flush()
                _describe(session, list(zip(images, additions, strict=True)), signature)
        except BaseException:
            # A signal may have come just after the commit.
            for content_hash in files.keys() - known_images(workspace, files):
                originals.remove_files(workspace, content_hash)
            raise
    return images


def move_to_file(
    workspace: Workspace, image: Image, file: ImageFile, *, in_place: bool, progress: Progress = unreported
) -> None:
    """Read a stored image from this file of the same content from now on, or from a copy of it."""
    with _locked(workspace, [image.content_hash]), workspace.staging() as staging:
        get_image(workspace, image.id)
        location = _take_in(workspace, image, file, in_place, staging, progress)
        originals.cache_file(workspace, image.content_hash, "jpg").unlink(missing_ok=True)
        with workspace.database.write() as session:
            stored = queries.get_image(session, image.id)
            stored.location, stored.in_place, stored.file_bytes = location, in_place, file.paths[0].stat().st_size


def describe_image(
    workspace: Workspace,
    image_id: int,
    *,
    author: str,
    scale: Scale | None = None,
    log: bool = True,
    **details: Any,
) -> None:
    """Give imported `Details` to a stored image, all or nothing. Without `log`, the caller logs its scores."""
    with workspace.database.write() as session:
        image = queries.get_image(session, image_id)
        image.scale = image.scale.overridden_by(scale)
        _describe(session, [(image, Details(**details))], Signature.of_import(workspace, author))
    if log:
        log_scores(workspace, [image_id])


def get_image(workspace: Workspace, image_id: int) -> Image:
    with workspace.database.read() as session:
        return queries.get_image(session, image_id)


def list_images(
    workspace: Workspace, wanted: ImageFilter | None = None, offset: int = 0, limit: int | None = None
) -> list[Listed]:
    query = queries.select_images(wanted or ImageFilter(), current_model(workspace).content_hash, workspace.blinding)
    with workspace.database.read() as session:
        rows = session.execute(query.offset(offset).limit(limit))
        return [Listed(image, ImageStatus(status), prediction_id) for image, status, prediction_id in rows]


def image_ids(workspace: Workspace, wanted: ImageFilter | None = None) -> list[int]:
    query = queries.select_images(wanted or ImageFilter(), current_model(workspace).content_hash, workspace.blinding)
    with workspace.database.read() as session:
        return list(session.connection().scalars(query.with_only_columns(Image.id)))


def all_images(workspace: Workspace) -> list[Image]:
    with workspace.database.read() as session:
        return list(session.scalars(select(Image).order_by(Image.id)))


def known_images(workspace: Workspace, content_hashes: Iterable[str]) -> dict[str, Image]:
    """Those of them that are stored, by hash."""
    with workspace.database.read() as session:
        groups = (select(Image).where(Image.content_hash.in_(group)) for group in in_groups(content_hashes))
        return {image.content_hash: image for query in groups for image in session.scalars(query)}


def names_and_sizes(workspace: Workspace) -> set[tuple[str, int]]:
    """Of the stored images' files, in bytes."""
    with workspace.database.read() as session:
        return {(name, size) for name, size in session.connection().execute(select(Image.name, Image.file_bytes))}


def image_names(workspace: Workspace) -> dict[int, str]:
    with workspace.database.read() as session:
        return dict(session.execute(select(Image.id, Image.name)).all())


def set_case(workspace: Workspace, ids: Sequence[int], case: str | None) -> None:
    with workspace.database.write() as session:
        for image_id in ids:
            queries.get_image(session, image_id).case = _clean_case(case)


def relink(workspace: Workspace, image_id: int, path: Path) -> None:
    """Point an image at the place to which its file has moved."""
    image = get_image(workspace, image_id)
    file = next((each for each in identify(path) if each.content_hash == image.content_hash), None)
    if file is None:
        raise InputError(f"{path.name} is not the file that was imported as {image.name}: its content differs.")
    move_to_file(workspace, image, file, in_place=True)


def delete_image(workspace: Workspace, image_id: int) -> None:
    """Delete an image's rows and files. For users, `deletion.delete_images` clears its other traces too."""
    content_hash = get_image(workspace, image_id).content_hash
    delete_rows(workspace, [image_id])
    remove_unlisted_files(workspace, content_hash)


def delete_rows(workspace: Workspace, ids: Sequence[int]) -> None:
    """An image's predictions, drafts, versions, grades and scores go with it."""
    for image_id in ids:
        with workspace.database.write() as session:
            session.execute(delete(Image).filter_by(id=image_id))


def remove_unlisted_files(workspace: Workspace, content_hash: str) -> None:
    """Remove a deleted image's files, unless it has been imported again."""
    with _locked(workspace, [content_hash]):
        if not known_images(workspace, [content_hash]):
            originals.remove_files(workspace, content_hash)


@contextmanager
def _locked(workspace: Workspace, content_hashes: Iterable[str]) -> Iterator[None]:
    """Everyone takes the locks in the same order, so that no two wait for each other."""
    with ExitStack() as locks:
        for start in sorted({each[:2] for each in content_hashes}):
            locks.enter_context(workspace.lock(f"image-{start}"))
        yield


def _take_in(
    workspace: Workspace, image: Image, file: ImageFile, in_place: bool, staging: Path, progress: Progress
) -> str:
    """Returns the location."""
    path = file.paths[0]
    with refusing(file.name):
        if stamp_of(path) != file.stamp:
            raise InputError(f"{file.name} has changed since it was checked. Import it again.")
    if image.size.area > IN_MEMORY_PIXELS:
        originals.prepare_for_viewing(workspace, file, staging, progress)
    if not in_place:
        return originals.keep_original(workspace, file, staging)
    record_check(workspace, file.content_hash, file.stamp, is_same=True)
    return str(path.resolve())


def _describe(session: Session, described: Sequence[tuple[Image, Details]], signature: Signature) -> None:
    for image, details in described:
        image.case = _clean_case(details.case) or image.case
        if details.own_columns:
            image.own_columns = {**(image.own_columns or {}), **details.own_columns}
    with settling_together(session):
        if truths := [(image, each.truth) for image, each in described if each.truth is not None]:
            add_imported_versions(session, truths, signature)
        if grades := [(image, each.grade, each.note) for image, each in described if each.grade or each.note]:
            add_imported_grades(session, grades, signature)


def _new_image(file: ImageFile, scale: Scale, grid: MaskGrid) -> Image:
    return Image(
        name=file.name,
        content_hash=file.content_hash,
        file_bytes=file.paths[0].stat().st_size,
        scene=file.scene_number,
        orientation=grid.orientation.tag,
        width=grid.image_size.width,
        height=grid.image_size.height,
        origin_x=grid.bounds_origin[0],
        origin_y=grid.bounds_origin[1],
        scale=scale,
        mask_downsample=grid.downsample,
    )


def _clean_case(case: str | None) -> str | None:
    return (case or "").strip() or None
