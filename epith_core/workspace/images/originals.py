"""The image files: kept by content hash or registered in place, and opened for reading."""

import hashlib
import shutil
from functools import lru_cache
from pathlib import Path

from epith_core.atomic import rename_durably
from epith_core.errors import MissingError
from epith_core.images.reader import IMAGE_SUFFIXES, open_image
from epith_core.images.source import ImageSource
from epith_core.images.viewing import viewing_copy
from epith_core.networks.card import content_hash
from epith_core.progress import Progress
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace


def hash_of(files: list[Path]) -> str:
    """A lone file's SHA-256, or one over all the files of a slide, whichever of them was named."""
    digests = sorted(map(content_hash, files))
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def keep_original(workspace: Workspace, files: list[Path], image_hash: str) -> str:
    """Copy an image's file, and then its companions, into the workspace. Returns the first one's location."""
    main, root = files[0], files[0].parent
    # A lone file needs no name of its own, which a disk might refuse; OpenSlide needs some suffixes.
    suffix = main.suffix.lower() if main.suffix.lower() in IMAGE_SUFFIXES else ""
    names = [file.relative_to(root) for file in files] if len(files) > 1 else [Path(f"image{suffix}")]
    target = workspace.home / "originals" / image_hash
    with workspace.staging() as staging:
        for file, name in zip(files, names, strict=True):
            (staging / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, staging / "copy" / name)
        shutil.rmtree(target, ignore_errors=True)
        rename_durably(staging / "copy", target)
    return (target / names[0]).relative_to(workspace.home).as_posix()


def prepare_for_viewing(workspace: Workspace, path: Path, image_hash: str, name: str, progress: Progress) -> None:
    """Give a big flat file a tiled pyramid, so that it zooms as a slide does."""
    with workspace.staging() as staging:
        if viewing_copy(path, staging / "view.tif", progress, name):
            rename_durably(staging / "view.tif", cache_file(workspace, image_hash, "tif"))


def is_available(workspace: Workspace, image: Image) -> bool:
    """False once a slide that was registered in place has moved, or another file has taken its place."""
    path = workspace.home / image.location
    return path.is_file() and path.stat().st_size == image.file_bytes


def open_source(workspace: Workspace, image: Image) -> ImageSource:
    """The image's pixels. The source is shared between callers: do not close it."""
    return _opened(_readable_file(workspace, image), image.name, image.id)


def open_own_source(workspace: Workspace, image: Image) -> ImageSource:
    """The image's pixels, in a source that the caller closes."""
    return open_image(_readable_file(workspace, image), image.name)


def open_original(workspace: Workspace, image: Image) -> ImageSource:
    """The file as it came, with the metadata that a viewing copy lacks. The caller closes it."""
    return open_image(_original_file(workspace, image), image.name)


def remove_files(workspace: Workspace, image_hash: str) -> None:
    """Remove an image's original and cached files. A file registered in place stays."""
    _opened.cache_clear()
    shutil.rmtree(workspace.home / "originals" / image_hash, ignore_errors=True)
    for cached in workspace.folder("cache").glob(f"{image_hash}.*"):
        cached.unlink()


def _original_file(workspace: Workspace, image: Image) -> Path:
    if not is_available(workspace, image):
        raise MissingError(f"{image.name} is no longer at {image.location}. Relink it on the Images screen.")
    return workspace.home / image.location


def _readable_file(workspace: Workspace, image: Image) -> Path:
    original, view = _original_file(workspace, image), cache_file(workspace, image.content_hash, "tif")
    return view if view.exists() else original


def cache_file(workspace: Workspace, image_hash: str, kind: str) -> Path:
    return workspace.home / "cache" / f"{image_hash}.{kind}"


@lru_cache(maxsize=4)
def _opened(path: Path, name: str, _image_id: int) -> ImageSource:
    return open_image(path, name)
