"""The table beside every export. It ties each file to its image by content, and says that Epith wrote it."""

import csv
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from enum import StrEnum
from pathlib import Path

from epith_core.errors import InputError
from epith_core.workspace.exporting.spreadsheet import CSV_ENCODING, csv_bytes, typed_text

MANIFEST_NAME = "epith-manifest.csv"


class Holds(StrEnum):
    TRUTH = "truth"
    TRUTH_WITH_UNKNOWN = "truth, with its unknown areas in another file"
    UNKNOWN_AREAS = "unknown areas"
    READING = "grades of the reader named as its stem"
    PREDICTION = "prediction"
    OVERLAY = "overlay"
    TRAINING_SET = "training set"
    TILES = "tiles"
    SEGMENTS = "segments"


CUT_FROM_IMAGES = (Holds.TRAINING_SET, Holds.TILES, Holds.SEGMENTS)
"""These are many small files that are written as one set."""


@dataclass(frozen=True)
class Subject:
    """The image that a file was made of. It is empty for a file that describes a whole set."""

    image: str = ""
    image_sha256: str = ""
    stem: str = ""
    """What the names of its files begin with."""
    path_digest: str = ""
    """For an image that is not in a workspace: it tells whether an edited picture lies where the first one did."""


@dataclass(frozen=True)
class Entry:
    file: str
    """Relative to the manifest, with forward slashes."""
    sha256: str
    holds: str
    subject: Subject

    @property
    def cells(self) -> tuple[str, ...]:
        return self.file, self.sha256, self.holds, *astuple(self.subject)


COLUMNS = ["file", "sha256", "holds", *(field.name for field in fields(Subject))]


def read_manifest(folder: Path) -> list[Entry]:
    """Oldest first; none if the folder has no manifest. An interrupted export may leave two entries for a file."""
    path = folder / MANIFEST_NAME
    if not path.is_file():
        return []
    try:
        with path.open(encoding=CSV_ENCODING, errors="replace", newline="") as file:
            rows = [list(map(typed_text, row)) for row in csv.reader(file)]
    except (OSError, csv.Error) as error:
        raise InputError(f"{path} could not be read ({error}).") from error
    if rows[:1] not in ([], [COLUMNS]):
        raise InputError(f"{path} is not as Epith wrote it. Bring back the original, or remove it.")
    return [Entry(row[0], row[1], row[2], Subject(*row[3:])) for row in rows[1:] if len(row) == len(COLUMNS)]


def manifest_bytes(entries: Iterable[Entry]) -> bytes:
    return csv_bytes(COLUMNS, (entry.cells for entry in entries))
