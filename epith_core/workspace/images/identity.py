"""An image is known by its content, never by its name."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from epith_core.errors import EpithError
from epith_core.images.reader import companion_files, several_scenes
from epith_core.images.refusals import refusing
from epith_core.images.scenes import Scene, largest
from epith_core.masks.files.names import stem_of
from epith_core.networks.card import content_hash

_SCENE_IN_NAME = re.compile(r" scene \d+$")


@dataclass(frozen=True)
class ImageFile:
    """One image on disk. A file of several scenes gives several."""

    name: str
    paths: tuple[Path, ...]
    """The file that is opened, and then a slide's companion files."""
    content_hash: str
    stamp: str
    """The first file's `stamp_of` when it was hashed."""
    scene: Scene | None = None
    scene_hashes: tuple[str, ...] = ()
    """Of all the scenes in its file."""

    @property
    def scene_number(self) -> int | None:
        return self.scene.number if self.scene else None


def identify(path: Path, name: str | None = None) -> list[ImageFile]:
    """The file's images, the largest first. That one has the hash of the file itself."""
    # A name from an old disk may hold bytes that are not text.
    name = (name or path.name).encode(errors="replace").decode()
    with refusing(name):
        stamp, scenes = stamp_of(path), several_scenes(path, name)
        paths = (path, *companion_files(path))
        file_hash = hash_of(paths)
    if not scenes:
        return [ImageFile(name, paths, file_hash, stamp)]
    main = largest(scenes)
    hashes = {main: file_hash} | {scene: _scene_hash(file_hash, scene.number) for scene in scenes if scene != main}
    return [
        ImageFile(scene_name(name, scene), paths, image_hash, stamp, scene, tuple(hashes.values()))
        for scene, image_hash in hashes.items()
    ]


def hash_of(files: Sequence[Path]) -> str:
    """A lone file's SHA-256, or one over all the files of a slide, whichever of them was named."""
    digests = sorted(map(content_hash, files))
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def has_content(path: Path, image_hash: str, scene_number: int | None) -> bool:
    """Whether a file, with its companions, is whole the one that has this image."""
    with suppress(EpithError), refusing(path.name):
        file_hash = hash_of((path, *companion_files(path)))
        return image_hash in (file_hash, _scene_hash(file_hash, scene_number))
    return False


def stamp_of(path: Path) -> str:
    """A text that changes whenever the file may have, found without reading it."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def scene_name(file_name: str, scene: Scene) -> str:
    stem = stem_of(file_name)
    return f"{stem} scene {scene.number}{file_name[len(stem) :]}"


def file_name_of_scene(name: str) -> str:
    stem = stem_of(name)
    return _SCENE_IN_NAME.sub("", stem) + name[len(stem) :]


def _scene_hash(file_hash: str, scene_number: int | None) -> str:
    return hashlib.sha256(f"{file_hash} scene {scene_number}".encode()).hexdigest()
