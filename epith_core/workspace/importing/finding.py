"""Lists the files of an import, and tells images from masks and sheets by their names and folders."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from epith_core.errors import EpithError
from epith_core.images.reader import IMAGE_SUFFIXES, SLIDE_SUFFIXES, companion_files
from epith_core.masks.files.classes import listed
from epith_core.masks.files.names import safe_stem, stem_of
from epith_core.masks.files.opening import is_outlines
from epith_core.masks.files.writing import IGNORE_FOLDER, UNREVIEWED_FOLDER
from epith_core.workspace.importing.places import is_allowed
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sheets import SHEET_SUFFIXES


class FileKind(Enum):
    IMAGE = "image"
    MASK = "mask"
    IGNORE = "ignore"
    UNREVIEWED = "unreviewed"
    SHEET = "sheet"
    OTHER = "other"


_FOLDER_KINDS = {
    **dict.fromkeys(["masks", "mask", "annotations", "gt", "labelstr", "labelsts"], FileKind.MASK),
    IGNORE_FOLDER: FileKind.IGNORE,
    UNREVIEWED_FOLDER: FileKind.UNREVIEWED,
}
_NNUNET_IMAGES = {"imagestr", "imagests"}
_ROLE_FOLDERS = {*_FOLDER_KINDS, *_NNUNET_IMAGES, "images", "image", "slides"}
_ENDING = re.compile(r"(?<=.)[-_ .](masks?|anno|annotations?|gt|ignore)$", re.IGNORECASE)
_CLUTTER = re.compile(r"\.|~\$|(__MACOSX|Thumbs\.db|desktop\.ini)$", re.IGNORECASE)
# People bring these as images, and should hear why they cannot be used.
_MEANT_AS_IMAGES = {".pdf", ".gif", ".heic", ".jp2", ".vsi", ".isyntax", ".nd2", ".lif", ".kfb", ".qptiff"}
_IN_SEVERAL_FILES = {".mrxs", ".vms", ".vmu", ".dcm"}


@dataclass(frozen=True)
class Found:
    path: Path
    kind: FileKind
    folders: tuple[str, ...]
    """The folders that lead to the file from the one that the user named."""
    by_ending: bool = False
    """Whether only the end of its name, such as `_mask`, says that it is not an image."""

    @property
    def keys(self) -> list[str]:
        """The names that this file's image may have, likeliest first."""
        stem = stem_of(self.path.name)
        if self.kind == FileKind.IMAGE:
            is_nnunet = self.path.parent.name.casefold() in _NNUNET_IMAGES
            return [name_key(stem.removesuffix("_0000") if is_nnunet else stem)]
        bare = _ENDING.sub("", stem)
        with_extension = Path(bare).suffix.lower() in IMAGE_SUFFIXES
        return list(dict.fromkeys(map(name_key, [stem, bare, *[stem_of(bare)] * with_extension])))

    @property
    def places(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Its folder in full and below the one named, such that `a/images` and `a/masks` are one place."""
        return place_of(self.path.parent.parts), place_of(self.folders)


@dataclass
class Listing:
    files: list[Found] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def name_key(stem: str) -> str:
    """A name in the form that is compared: without letter case, composed accents or unsafe characters."""
    return safe_stem(stem).casefold()


def place_of(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in map(str.casefold, folders) if name not in _ROLE_FOLDERS)


def find_files(request: ImportRequest) -> Listing:
    listing = Listing()
    by_path: dict[Path, Found] = {}
    # A shell pattern may take in the folder of masks, and images and masks may share one folder.
    paths = [path for path in request.paths if path not in (*request.masks, *request.ignore)] or request.paths
    for roots, kind in (
        ([*paths, *request.on_server], FileKind.IMAGE),
        (request.masks, FileKind.MASK),
        (request.ignore, FileKind.IGNORE),
    ):
        for root in roots:
            for found in _find_under(Path(os.path.abspath(root)), kind, listing):  # noqa: PTH100 (links keep their names)
                if root in request.on_server and not is_allowed(found.path):
                    listing.failures.append(f"{found.path.name} is a link to a place that Epith may not read.")
                elif found.path not in by_path or len(found.folders) < len(by_path[found.path].folders):
                    by_path[found.path] = found
    companions: set[Path] = set()
    for path in by_path:
        if path.suffix.lower() in _IN_SEVERAL_FILES and path not in companions:
            companions.update(_companions(path))
    listing.files = [found for path, found in by_path.items() if path not in companions]
    if others := [found.path.name for found in listing.files if found.kind == FileKind.OTHER]:
        listing.notices.append(f"Passed over, as neither images, masks nor label sheets: {listed(others)}.")
    return listing


def _find_under(root: Path, kind: FileKind, listing: Listing) -> Iterator[Found]:
    def refuse(error: OSError) -> None:
        listing.failures.append(f"{error.filename} could not be read: {error.strerror}.")

    if not root.exists():
        listing.failures.append(f"{root} was not found.")
    elif not root.is_dir() and not root.name.startswith("._") and root.name not in (".DS_Store", "Thumbs.db"):
        found = _classify(root, kind, root.parent.name, ())
        yield replace(found, kind=kind) if found.kind == FileKind.OTHER else found
    elif root.is_dir():
        visited = set()
        for folder, inner, names in os.walk(root, onerror=refuse, followlinks=True):
            visited.add(Path(folder).resolve())
            inner[:] = sorted(n for n in inner if not _CLUTTER.match(n) and Path(folder, n).resolve() not in visited)
            below = Path(folder).relative_to(root).parts
            for name in sorted(names, key=_natural_order):
                if not _CLUTTER.match(name):
                    yield _classify(Path(folder, name), kind, root.name, below)


def _classify(path: Path, kind: FileKind, root_name: str, below: tuple[str, ...]) -> Found:
    suffix = path.suffix.lower()
    if suffix in SHEET_SUFFIXES:
        return Found(path, FileKind.SHEET, below)
    if suffix not in IMAGE_SUFFIXES | _MEANT_AS_IMAGES and not is_outlines(path):
        return Found(path, FileKind.OTHER, below)
    for folder in (root_name, *below) if kind == FileKind.IMAGE else below if kind == FileKind.MASK else ():
        kind = _FOLDER_KINDS.get(folder.casefold(), kind)
    ending = _ENDING.search(stem_of(path.name))
    if ending and kind in (FileKind.IMAGE, FileKind.MASK) and suffix not in SLIDE_SUFFIXES:
        named = FileKind.IGNORE if ending[1].casefold() == "ignore" else FileKind.MASK
        return Found(path, named, below, by_ending=kind == FileKind.IMAGE and not is_outlines(path))
    return Found(path, FileKind.MASK if kind == FileKind.IMAGE and is_outlines(path) else kind, below)


def _companions(path: Path) -> list[Path]:
    try:
        return companion_files(path)
    except EpithError:  # Importing the slide itself says why.
        return []


def _natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", name)]
