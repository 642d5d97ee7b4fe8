"""An import's plan: what becomes of every file, sheet, column and row. The import carries out just this."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from epith_core.store.tables import Image
from epith_core.workspace.images.identity import ImageFile
from epith_core.workspace.importing.sheet_columns import Column


class Verdict(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    CONFLICT = "in conflict"
    """It differs from what is stored, which stays unless the user chooses to replace it."""


class Aspect(StrEnum):
    IMAGE = "image"
    FILE = "file"
    """Where a known image's pixels are read from."""
    TRUTH = "mask"
    CASE = "case"
    GRADE = "grade"
    NOTE = "note"
    """Only in one reader's import. Otherwise a sheet's notes are a column of the user's own."""
    MICRONS = "µm per pixel"
    MAGNIFICATION = "magnification"
    OWN_COLUMN = "column"


@dataclass(frozen=True)
class Change:
    """One thing that the import says of one image."""

    image: Image
    aspect: Aspect
    verdict: Verdict
    value: Any = None
    new: str = ""
    old: str = ""
    """Both are in words."""
    heading: str = ""
    """Of a column of the user's own."""
    fingerprint: str = ""
    """What else sets this change apart, where the words do not."""

    @property
    def label(self) -> str:
        return self.heading or self.aspect.value

    @property
    def key(self) -> str:
        """The same in two plans only if the change is, so a job can do just what its preview showed."""
        parts = self.image.content_hash, self.aspect.value, self.heading, self.old, self.new, self.fingerprint
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    @property
    def conflict_line(self) -> str:
        return f"{self.image.name}: its {self.label} is {self.old}, and this import gives {self.new}."


@dataclass
class ImagePlan:
    image: Image
    """Its row as stored, or as it would be."""
    file: ImageFile | None
    """None if the import only names it."""
    copies: int = 0
    """How many of the import's files are this image."""
    in_place: bool = False
    changes: list[Change] = field(default_factory=list)

    @property
    def is_new(self) -> bool:
        return self.image.id is None


@dataclass
class Remarks:
    failures: list[str] = field(default_factory=list)
    """What is left out and needs mending."""
    left_out: list[str] = field(default_factory=list)
    """What is left out for a reason that may well be all right."""
    notices: list[str] = field(default_factory=list)


@dataclass
class Questions:
    """What the files leave open. The plan rests on an answer to each, which the user can change."""

    classes: list[tuple[str, ...]] = field(default_factory=list)
    """The classes of each mask."""
    has_outlines: bool = False
    outlines_complete: dict[str, bool] = field(default_factory=dict)
    """For each file of outlines that does not say so itself, whether it is taken to cover all the epithelium."""
    columns: list[Column] = field(default_factory=list)
    fit_both_ways: bool = False
    """Whether some mask fits its picture both upright and unturned."""
    has_predictions: bool = False
    slides_without_scale: list[str] = field(default_factory=list)
    """Each one's name, with the scale that it would be taken to have."""
    overrides_a_scale: bool = False
    """Whether typed microns take the place of a file's own."""


@dataclass
class Plan:
    images: list[ImagePlan] = field(default_factory=list)
    remarks: Remarks = field(default_factory=Remarks)
    questions: Questions = field(default_factory=Questions)
    has_only_images: bool = True

    def changes(self, verdict: Verdict) -> Iterator[Change]:
        return (change for each in self.images for change in each.changes if change.verdict == verdict)

    @property
    def is_plain(self) -> bool:
        """Only new images came, so there is nothing to check or decide."""
        asks = self.questions.slides_without_scale or self.questions.overrides_a_scale
        return bool(self.images) and self.has_only_images and not asks and all(each.is_new for each in self.images)


Consent = Callable[[Change], bool]
"""Whether a change that would add or replace something is to be made."""


def consent_to(*, replacing: bool) -> Consent:
    return lambda change: replacing or change.verdict == Verdict.ADDED


@dataclass
class Tally:
    """The counts of a plan, or of as much as has been carried out."""

    counts: Counter[str] = field(default_factory=Counter)

    def count(self, each: ImagePlan, consent: Consent) -> None:
        self.counts["Images added"] += each.is_new
        self.counts["Already there"] += each.copies - each.is_new
        for change in each.changes:
            if change.aspect == Aspect.IMAGE or change.verdict == Verdict.UNCHANGED:
                continue
            if not consent(change):
                self.counts["In conflict, and left as stored"] += 1
            elif change.verdict == Verdict.CONFLICT:
                self.counts["Replaced"] += 1
            else:
                self.counts[
                    {Aspect.TRUTH: "Masks", Aspect.FILE: "Files copied or found again"}.get(change.aspect, "Details")
                ] += 1

    def __str__(self) -> str:
        always = ["Images added", "Already there", "Masks"]
        labels = [*always, *(label for label in self.counts if label not in always)]
        return " ".join(f"{label}: {self.counts[label]:,}." for label in labels)
