"""Compares the folders that files lie in, by which files of one name are told apart."""

import re
import unicodedata
from collections.abc import Iterable

Place = tuple[str, ...]
"""A folder's path without letter case, and without the names that say only what kind of file is inside."""

MASK_FOLDERS = {"masks", "mask", "annotations", "gt", "labelstr", "labelsts", "segmentationclass"}
NNUNET_IMAGE_FOLDERS = {"imagestr", "imagests"}
_ROLE_FOLDERS = {
    *MASK_FOLDERS,
    *NNUNET_IMAGE_FOLDERS,
    *("ignore", "unreviewed", "labels", "images", "image", "slides", "jpegimages", "", ".", "..", "/"),
}


def place_of(folders: Iterable[str]) -> Place:
    """`a/images` and `a/masks` are one place."""
    names = (unicodedata.normalize("NFC", name).casefold() for name in folders)
    return tuple(name for name in names if name not in _ROLE_FOLDERS)


def shared_ending(first: Place, second: Place) -> int:
    """How many of their innermost folders are the same."""
    pairs = list(zip(reversed(first), reversed(second), strict=False))
    return next((count for count, (one, other) in enumerate(pairs) if one != other), len(pairs))


def are_numbered_apart(first: Place, second: Place) -> bool:
    """Whether the innermost folders that differ do so only in a number, as those of two patients do."""
    same = shared_ending(first, second)
    if same >= min(len(first), len(second)):
        return False
    # Further out, they may be two copies of one collection.
    are_siblings = same == 0 or first[: -same - 1] == second[: -same - 1]
    return are_siblings and re.sub(r"\d+", "0", first[-same - 1]) == re.sub(r"\d+", "0", second[-same - 1])
