"""What would give a deleted image away, and finding it in text and among uploaded files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from epith_core.images.reader import IMAGE_SUFFIXES
from epith_core.masks.files.names import stem_of
from epith_core.store.tables import Image
from epith_core.workspace.images.identity import file_name_of_scene

_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Traces:
    ids: list[int]
    hashes: list[str]
    file_bytes: list[int]
    names: list[str]
    """Of the files and their cases."""

    @classmethod
    def of(cls, images: Sequence[Image]) -> Self:
        names = {stem_of(file_name_of_scene(image.name)) for image in images}
        names |= {name for image in images for name in (image.case, image.export_stem) if name}
        hashes, sizes = [image.content_hash for image in images], [image.file_bytes for image in images]
        return cls([image.id for image in images], hashes, sizes, sorted(names))

    def are_in(self, value: object) -> bool:
        """Whether any text in a JSON value has one of the names or hashes, as whole words."""
        if isinstance(value, dict | list):
            return any(map(self.are_in, value.values() if isinstance(value, dict) else value))
        words = _words(value) if isinstance(value, str) else ()
        return any(
            words[start : start + length] in phrases
            for length, phrases in self._phrases_by_length.items()
            for start in range(len(words))
        )

    def may_be_in_folder(self, folder: Path) -> bool:
        """An archive or a label sheet counts without being opened."""
        return any(
            self.are_in(str(file.relative_to(folder)))
            or file.suffix.lower() not in IMAGE_SUFFIXES
            or file.stat().st_size in self.file_bytes
            for file in folder.rglob("*")
            if file.is_file()
        )

    @cached_property
    def _phrases_by_length(self) -> dict[int, set[tuple[str, ...]]]:
        phrases: dict[int, set[tuple[str, ...]]] = {}
        for words in filter(None, map(_words, (*self.names, *self.hashes))):
            phrases.setdefault(len(words), set()).add(words)
        return phrases


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))
