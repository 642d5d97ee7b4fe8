"""A folder that results are written to. Unless told to, Epith replaces only what it wrote there itself."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO

from epith_core.atomic import replacing
from epith_core.errors import ConflictError, InputError
from epith_core.masks.files.writing import OutputFile, unknown_area_files
from epith_core.networks.card import content_hash
from epith_core.workspace.exporting.manifest import (
    CUT_FROM_IMAGES,
    MANIFEST_NAME,
    Entry,
    Holds,
    Subject,
    manifest_bytes,
    read_manifest,
)
from epith_core.workspace.exporting.spreadsheet import write_rows

WantedStem = tuple[str, Callable[[Subject], bool]]
"""An image's stem, and a test of whether an earlier entry is about that image."""


def not_ours(path: Path) -> ConflictError:
    return ConflictError(
        f"{path} is already there, and is not as Epith wrote it. It was left alone: "
        "name another place, or add --replace."
    )


def holds_of_each(files: Sequence[OutputFile], holds: Holds) -> list[Holds]:
    """What each of an image's files holds. A mask comes after the files of its unknown areas."""
    if holds != Holds.TRUTH or len(files) == 1:
        return [holds] * len(files)
    return [*[Holds.UNKNOWN_AREAS] * (len(files) - 1), Holds.TRUTH_WITH_UNKNOWN]


def write_hashed(file: OutputFile, stream: IO[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in file.content:
        digest.update(piece)
        stream.write(piece)
    return digest.hexdigest()


class OutputFolder:
    """A file is entered in the manifest before it takes its name, so an interrupted run leaves no stranger."""

    def __init__(self, path: Path, *, replace: bool = False) -> None:
        self.path, self._replace = path, replace
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        try:
            earlier = read_manifest(path)
        except InputError:
            if not replace:
                raise
            earlier = []
            (path / MANIFEST_NAME).unlink()
        for entry in earlier:
            self._entries[entry.file].append(entry)

    def stems_for(self, wanted: Sequence[WantedStem]) -> list[str]:
        """Each image keeps the stem that it has here. One whose stem is another's gets -2, -3 and so on."""
        owners = {entries[-1].subject.stem.casefold(): entries[-1].subject for entries in self._entries.values()}
        numbered = defaultdict(list)
        for key, subject in owners.items():
            for base in {key, re.sub(r"-\d+$", "", key)}:
                numbered[base].append(subject)
        plain, given, stems = {stem.casefold() for stem, _ in wanted}, set(), []
        for stem, is_about_it in wanted:
            own = (
                each.stem
                for each in numbered[stem.casefold()]
                if each.stem.casefold() not in given and is_about_it(each)
            )
            chosen, number = next(own, None), 1
            while chosen is None:
                key = (candidate := stem if number == 1 else f"{stem}-{number}").casefold()
                if key not in given and key not in owners and (number == 1 or key not in plain):
                    chosen = candidate
                number += 1
            given.add(chosen.casefold())
            stems.append(chosen)
        return stems

    def check(self, names: Iterable[str]) -> None:
        """Raises `ConflictError` if any of these files is there, and may not be replaced."""
        for name in names:
            if not self._replace and (self.path / name).exists() and not self.is_ours(name):
                raise not_ours(self.path / name)

    def write(self, files: Sequence[OutputFile], holds: Holds, subject: Subject) -> Path:
        """Write files that belong together, or none of them if one may not be. Returns the last one's path."""
        names, main = [file.name for file in files], self.path / files[-1].name
        companions = unknown_area_files(subject.stem) if names[-1] == f"{subject.stem}_mask.png" else {}
        # Those of an earlier export would be taken for this mask's.
        stale = [name for name in companions if name not in names and (self.path / name).exists()]
        stale = [name for name in stale if holds == Holds.TRUTH or self.is_ours(name)]
        self.check([*names, *stale])
        is_one_of_many = holds in CUT_FROM_IMAGES
        if stale or len(files) > 1:
            main.unlink(missing_ok=True)  # At no moment may a mask lie beside unknown areas that are not its own.
        for name in stale:
            (self.path / name).unlink()
        for file, file_holds in zip(files, holds_of_each(files, holds), strict=True):
            with replacing(self.path / file.name, durably=not is_one_of_many) as partial:
                with partial.open("wb") as stream:
                    digest = write_hashed(file, stream)
                self.enter(Entry(file.name, digest, file_holds, subject))
        return main

    def remove_own(self, holds: Holds) -> None:
        for name, entries in self._entries.items():
            if entries[-1].holds == holds and self.is_ours(name):
                (self.path / name).unlink()

    def entry_of(self, name: str) -> Entry:
        return self._entries[name][-1]

    def enter(self, entry: Entry) -> None:
        if self._entries[entry.file][-1:] == [entry]:
            return
        self._entries[entry.file].append(entry)
        with (self.path / MANIFEST_NAME).open("a", encoding="utf-8", errors="replace", newline="") as manifest:
            if not manifest.tell():
                manifest.write(manifest_bytes([]).decode())
            write_rows(manifest, [entry.cells])

    def tidy_manifest(self) -> None:
        """Keep the latest entry of each file that is still there."""
        entries = read_manifest(self.path)
        latest = {entry.file: entry for entry in entries if (self.path / entry.file).exists()}
        if len(latest) < len(entries):
            OutputFile(MANIFEST_NAME, [manifest_bytes(latest.values())]).save_in(self.path)

    def is_ours(self, name: str) -> bool:
        path, known = self.path / name, {entry.sha256 for entry in self._entries.get(name, ())}
        is_inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        return is_inside and bool(known) and path.is_file() and content_hash(path) in known
