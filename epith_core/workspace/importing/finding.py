"""Lists the files of an import, and tells images from masks and sheets by their names and folders."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from epith_core.errors import EpithError, InputError
from epith_core.images.reader import IMAGE_SUFFIXES, SLIDE_SUFFIXES, companion_files
from epith_core.masks.files.classes import listed
from epith_core.masks.files.names import safe_stem, stem_of
from epith_core.masks.files.opening import is_outlines
from epith_core.masks.files.writing import IGNORE_FOLDER, UNREVIEWED_FOLDER
from epith_core.workspace.exporting.manifest import MANIFEST_NAME
from epith_core.workspace.importing.archives import Archive, kind_of_archive, unpack
from epith_core.workspace.importing.folders import MASK_FOLDERS, NNUNET_IMAGE_FOLDERS, Place, place_of
from epith_core.workspace.importing.places import is_allowed
from epith_core.workspace.importing.plan import Remarks
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sheet_cells import SHEET_SUFFIXES


class FileKind(Enum):
    IMAGE = "image"
    MASK = "mask"
    IGNORE = "ignore"
    UNREVIEWED = "unreviewed"
    SHEET = "sheet"
    OTHER = "other"


MASK_KINDS = (FileKind.MASK, FileKind.IGNORE, FileKind.UNREVIEWED)
_FOLDER_KINDS = {
    **dict.fromkeys(MASK_FOLDERS, FileKind.MASK),
    IGNORE_FOLDER: FileKind.IGNORE,
    UNREVIEWED_FOLDER: FileKind.UNREVIEWED,
    "segmentationobject": FileKind.OTHER,  # CVAT's second copy of each mask, coloured by object.
}
_ENDING = re.compile(
    r"(?<=.)[-_ .](masks?|anno|annotations?|gt|truth|labels?|seg|segmentation|rois?|roiset|ignore)$", re.IGNORECASE
)
_CLUTTER = re.compile(r"\.|~\$|(__MACOSX|Thumbs\.db|desktop\.ini)$", re.IGNORECASE)
# People bring these as images, and should hear why they cannot be used.
_MEANT_AS_IMAGES = {".pdf", ".gif", ".avif", ".jp2", ".vsi", ".isyntax", ".nd2", ".lif", ".kfb"}
_IN_SEVERAL_FILES = {".mrxs", ".vms", ".vmu", ".dcm"}


@dataclass(frozen=True)
class Found:
    path: Path
    kind: FileKind
    folders: tuple[str, ...]
    """Its folders as the user knows them, which for an upload or an archive is not where it lies now."""
    below: tuple[str, ...] = ()
    """Those of them that are inside the one that the user named."""
    by_ending: bool = False
    """Whether only the end of its name, such as `_mask`, says that it is not an image."""
    by_content: bool = False
    """Whether only its few flat colours do."""
    is_named_as_mask: bool = False
    """Whether it came by `--masks` or `--ignore`."""
    in_place: bool = False

    @cached_property
    def keys(self) -> list[str]:
        """The names that this file's image may have, likeliest first."""
        stem = stem_of(self.path.name)
        if self.kind == FileKind.IMAGE:
            is_nnunet = self.path.parent.name.casefold() in NNUNET_IMAGE_FOLDERS
            return [name_key(stem.removesuffix("_0000") if is_nnunet else stem)]
        bare = _ENDING.sub("", re.sub(r"(?i)^roiset[-_ ]", "", stem))
        return list(dict.fromkeys(map(name_key, [stem, bare, without_image_suffix(bare)])))

    @cached_property
    def place(self) -> Place:
        return place_of(self.folders)

    @property
    def label(self) -> str:
        return "/".join([*self.below, self.path.name]).encode(errors="replace").decode()


def name_key(stem: str) -> str:
    """A name in the form that is compared: without letter case, composed accents or unsafe characters."""
    return safe_stem(stem).casefold()


def without_image_suffix(name: str) -> str:
    """`S24.B2` stays whole."""
    return stem_of(name) if Path(name).suffix.lower() in IMAGE_SUFFIXES | _MEANT_AS_IMAGES else name


class Finder:
    """`uploads` is the folder of all uploads, and `scratch` one into which archives may be unpacked."""

    def __init__(self, request: ImportRequest, uploads: Path, scratch: Path, remarks: Remarks) -> None:
        self._request, self._uploads, self._scratch, self._remarks = request, uploads, scratch, remarks

    def files(self) -> list[Found]:
        request = self._request
        by_path: dict[Path, Found] = {}
        # A shell pattern may take in the folder of masks, and images and masks may share one folder.
        paths = [path for path in request.paths if path not in (*request.masks, *request.ignore)] or request.paths
        for roots, kind in (
            ([*paths, *request.on_server], FileKind.IMAGE),
            (request.masks, FileKind.MASK),
            (request.ignore, FileKind.IGNORE),
        ):
            for root in roots:
                for found in self._files_of(root, kind):
                    if found.path not in by_path or len(found.below) < len(by_path[found.path].below):
                        by_path[found.path] = found
        companions: set[Path] = set()
        for path in by_path:
            if path.suffix.lower() in _IN_SEVERAL_FILES and path not in companions:
                companions.update(_companions(path))
        files = [found for path, found in by_path.items() if path not in companions]
        if others := [found.label for found in files if found.kind == FileKind.OTHER]:
            names = listed(others, most=len(others))
            self._remarks.left_out.append(f"Passed over, as neither images, masks nor label sheets: {names}.")
        return files

    def _files_of(self, named: Path, kind: FileKind) -> Iterator[Found]:
        root, is_on_server = Path(os.path.abspath(named)), named in self._request.on_server  # noqa: PTH100 (links keep their names)
        folder = root if root.is_dir() else root.parent
        known_as = folder.relative_to(self._uploads).parts[1:] if folder.is_relative_to(self._uploads) else folder.parts
        for found in self._find_under(root, kind, known_as):
            if is_on_server and not is_allowed(found.path):
                self._remarks.failures.append(f"{found.path.name} is a link to a place that Epith may not read.")
                continue
            in_place = is_on_server or self._request.in_place
            for each in self._unpacked(found, kind) if found.path.suffix.lower() == ".zip" else [found]:
                yield replace(
                    each, is_named_as_mask=kind != FileKind.IMAGE, in_place=in_place and each.path == found.path
                )

    def _unpacked(self, found: Found, kind: FileKind) -> list[Found]:
        archive = kind_of_archive(found.path)
        if archive == Archive.SELECTIONS:
            return [found]
        # Any other archive that merely lies in a folder is likely to be a copy of that folder.
        is_meant = found.path in map(Path.absolute, (*self._request.paths, *self._request.masks))
        is_meant |= found.path.parent.parent == self._uploads
        if archive == Archive.BACKUP or not (is_meant or archive == Archive.EXPORT):
            return [replace(found, kind=FileKind.OTHER)]
        target = self._scratch / uuid4().hex
        try:
            unpack(found.path, target)
        except InputError as error:
            self._remarks.failures.append(str(error))
            return []
        return [
            replace(each, kind=FileKind.OTHER)
            if each.path.suffix.lower() == ".zip" and kind_of_archive(each.path) != Archive.SELECTIONS
            else each
            for each in self._find_under(target, kind, found.folders)
        ]

    def _find_under(self, root: Path, kind: FileKind, known_as: tuple[str, ...]) -> Iterator[Found]:
        def refuse(error: OSError) -> None:
            self._remarks.failures.append(f"{error.filename} could not be read: {error.strerror}.")

        if not root.exists():
            self._remarks.failures.append(f"{root} was not found.")
        elif root.is_dir():
            visited = set()
            for folder, inner, names in os.walk(root, onerror=refuse, followlinks=True):
                visited.add(Path(folder).resolve())
                inner[:] = sorted(
                    n for n in inner if not _CLUTTER.match(n) and Path(folder, n).resolve() not in visited
                )
                below = Path(folder).relative_to(root).parts
                for name in sorted(names, key=_natural_order):
                    if not _CLUTTER.match(name) and name != MANIFEST_NAME:
                        yield _classify(Found(Path(folder, name), kind, (*known_as, *below), below), root.name)
        elif not root.name.startswith("._") and root.name not in (".DS_Store", "Thumbs.db", MANIFEST_NAME):
            found = _classify(Found(root, kind, known_as), root.parent.name)
            yield replace(found, kind=kind) if found.kind == FileKind.OTHER else found


def _classify(found: Found, root_name: str) -> Found:
    """`found` has the kind of the option that named it."""
    path, kind, suffix = found.path, found.kind, found.path.suffix.lower()
    if suffix in SHEET_SUFFIXES:
        return replace(found, kind=FileKind.SHEET)
    if suffix not in IMAGE_SUFFIXES | _MEANT_AS_IMAGES and not is_outlines(path):
        return replace(found, kind=FileKind.OTHER)
    for folder in {FileKind.IMAGE: (root_name, *found.below), FileKind.MASK: found.below}.get(kind, ()):
        kind = _FOLDER_KINDS.get(folder.casefold(), kind)
    ending = _ENDING.search(stem_of(path.name))
    if ending and kind in (FileKind.IMAGE, FileKind.MASK) and suffix not in SLIDE_SUFFIXES:
        named = FileKind.IGNORE if ending[1].casefold() == "ignore" else FileKind.MASK
        return replace(found, kind=named, by_ending=kind == FileKind.IMAGE and not is_outlines(path))
    return replace(found, kind=FileKind.MASK if kind == FileKind.IMAGE and is_outlines(path) else kind)


def _companions(path: Path) -> list[Path]:
    try:
        return companion_files(path)
    except EpithError:  # Importing the slide itself says why.
        return []


def _natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part.casefold() for part in re.split(r"(\d+)", name)]
