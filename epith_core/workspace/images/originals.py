"""The image files: kept by content hash or registered in place, and opened for reading."""

import filecmp
import math
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from epith_core.atomic import rename_durably
from epith_core.errors import MissingError, StorageError
from epith_core.images.reader import IMAGE_SUFFIXES, open_image
from epith_core.images.source import ImageSource
from epith_core.images.viewing import viewing_copy
from epith_core.masks.files.grid import MaskGrid
from epith_core.progress import Progress
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.grids import mask_grid
from epith_core.workspace.images.identity import ImageFile, has_content
from epith_core.workspace.images.in_place import is_unchanged
from epith_core.workspace.images.shared_sources import close_deleted, shared_source

SECONDS_TO_CLOSE = 3
_CHECKED_AT_A_GLANCE_BYTES = 32 * 1024**2


def keep_original(workspace: Workspace, image: ImageFile, staging: Path) -> str:
    """Copy an image's file, and then its companions, into the workspace. Returns the first one's location."""
    files, originals = image.paths, workspace.home / "originals"
    main, root = files[0], files[0].parent
    # A lone file needs no name of its own, which a disk might refuse; OpenSlide needs some suffixes.
    suffix = main.suffix.lower() if main.suffix.lower() in IMAGE_SUFFIXES else ""
    names = [file.relative_to(root) for file in files] if len(files) > 1 else [Path(f"image{suffix}")]
    target = originals / image.content_hash
    for file, name in zip(files, names, strict=True):
        (staging / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        _copy(file, staging / "copy" / name, [originals / each / name for each in image.scene_hashes])
    shutil.rmtree(target, ignore_errors=True)
    rename_durably(staging / "copy", target)
    return (target / names[0]).relative_to(workspace.home).as_posix()


def _copy(source: Path, target: Path, kept_copies: Iterable[Path]) -> None:
    """The scenes of one file share its bytes, where the disk can link files."""
    for kept in kept_copies:
        with suppress(OSError):
            if filecmp.cmp(kept, source, shallow=False):
                target.hardlink_to(kept)
                return
    shutil.copyfile(source, target)


def prepare_for_viewing(workspace: Workspace, file: ImageFile, staging: Path, progress: Progress) -> None:
    """Give a big flat file a tiled pyramid, so that it zooms as a slide does."""
    if viewing_copy(file.paths[0], staging / "view.tif", progress, file.name, file.scene_number):
        rename_durably(staging / "view.tif", cache_file(workspace, file.content_hash, "tif"))


def is_available(workspace: Workspace, image: Image, *, at_a_glance: bool = False) -> bool:
    """False once a file that was registered in place has moved, or another has taken its place.

    `at_a_glance` does not wait for a large file to be read.
    """
    path = workspace.home / image.location
    if not path.is_file() or path.stat().st_size != image.file_bytes:
        return False
    most = _CHECKED_AT_A_GLANCE_BYTES if at_a_glance else math.inf
    return not image.in_place or is_unchanged(workspace, image, most_bytes_to_read=most)


def is_intact(workspace: Workspace, image: Image) -> bool:
    """As `is_available`, but it reads the whole of the workspace's own copy too."""
    return is_available(workspace, image) and (
        image.in_place or has_content(workspace.home / image.location, image.content_hash, image.scene)
    )


def replaced_file_notices(workspace: Workspace, images: Iterable[Image]) -> list[str]:
    """For exports that need no pixels, and so would not notice."""
    return [
        f"Another file has taken the place of {image.name if workspace.hides_names else image.location}. "
        "What is exported belongs to the one that was imported."
        for image in images
        if image.in_place and Path(image.location).is_file() and not is_available(workspace, image)
    ]


def open_source(workspace: Workspace, image: Image) -> ImageSource:
    """The image's pixels. The source is shared between callers: do not close it."""
    path, name, scene = _readable_file(workspace, image)
    return shared_source(workspace.home, image.id, path.stat().st_mtime_ns, path, name, scene)


def open_own_source(workspace: Workspace, image: Image) -> ImageSource:
    """The image's pixels, in a source that the caller closes."""
    return open_image(*_readable_file(workspace, image))


def open_original(workspace: Workspace, image: Image) -> ImageSource:
    """The file as it came, with the metadata that a viewing copy lacks. The caller closes it."""
    return open_image(_original_file(workspace, image), image.name, image.scene)


def exchange_grid(workspace: Workspace, image: Image) -> MaskGrid:
    """The grid for other programs' files, with the orientation even of an image stored before that was recorded."""
    grid = mask_grid(image)
    if image.orientation is None and not image.is_slide:
        with open_original(workspace, image) as source:
            return replace(grid, orientation=source.orientation)
    return grid


def remove_files(workspace: Workspace, image_hash: str) -> None:
    """Remove an image's original and cached files. A file registered in place stays."""
    close_deleted(workspace)
    original, deadline = workspace.home / "originals" / image_hash, time.monotonic() + SECONDS_TO_CLOSE
    while paths := [*original.parent.glob(original.name), *workspace.home.glob(f"cache/{image_hash}.*")]:
        try:
            for path in paths:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        except OSError as error:
            # On Windows, until the app's other processes have closed it.
            if time.monotonic() > deadline:
                raise StorageError(f"{path} could not be removed: {error.strerror or error}.") from error
            time.sleep(0.1)


def _original_file(workspace: Workspace, image: Image) -> Path:
    if not is_available(workspace, image):
        if workspace.hides_names:
            raise MissingError(f"The file of {image.name} has moved or changed. Ask a lead to relink it.")
        replaced = ": another file has taken its place" if (workspace.home / image.location).is_file() else ""
        raise MissingError(f"{image.name} is no longer at {image.location}{replaced}. Relink it on the Images screen.")
    return workspace.home / image.location


def _readable_file(workspace: Workspace, image: Image) -> tuple[Path, str, int | None]:
    """The arguments of `open_image`."""
    original, view = _original_file(workspace, image), cache_file(workspace, image.content_hash, "tif")
    return (view, image.name, None) if view.exists() else (original, image.name, image.scene)


def cache_file(workspace: Workspace, image_hash: str, kind: str) -> Path:
    return workspace.home / "cache" / f"{image_hash}.{kind}"
