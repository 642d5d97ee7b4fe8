"""What the columns of a label sheet mean."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Meaning(StrEnum):
    IMAGE = "image"
    CASE = "case"
    GRADE = "cin_grade"
    MICRONS = "microns_per_pixel"
    OWN = "own"
    """Kept with the image, under its own heading."""
    LEFT_OUT = "none"


@dataclass(frozen=True)
class Column:
    heading: str
    meaning: Meaning


_NUMBERED = "(id|no|nr|num|number|code)?"
_MICRONS = "([uμ]m|microns?|micromet(er|re)s?)"
_MAY_BE_GRADES = "(histolog(y|ic|ical)|patholog(y|ic|ical)|final)?(diagnosis|dx)|histology|pathology|label|class"
_HEADINGS = {
    Meaning.IMAGE: [
        "image",
        "(image|picture|photo|slide)?file(name|path)?",
        f"(image|picture|photo|slide)(name|path|{_NUMBERED})",
        "path|name",
    ],
    Meaning.CASE: ["case", f"case{_NUMBERED}", f"(patient|subject){_NUMBERED}", f"accession{_NUMBERED}"],
    Meaning.GRADE: ["cingrade", "cin|grade", _MAY_BE_GRADES],
    Meaning.MICRONS: [
        f"mpp|{_MICRONS}(per)?(pixel|px)",
        f"(pixel(size|width|spacing)|scale|resolution)(in)?{_MICRONS}((per)?(pixel|px))?|pixelsize",
    ],
}
"""Of several columns that could mean one thing, the one with the earliest pattern does."""
_ONLY_IN_EPITHS_TABLES = {"workingmicronsperpixel", "imagenames"}
_LAST_OF_EPITHS_COLUMNS = {"imageid", "imagenames"}


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading)).casefold()


def may_hold_other_diagnoses(heading: str) -> bool:
    return bool(re.fullmatch(_MAY_BE_GRADES, heading_key(heading)))


def columns_of(cells: list[str], chosen: Mapping[str, Meaning]) -> list[Column]:
    """The row, taken as a header."""
    keys, by_key = list(map(heading_key, cells)), {heading_key(heading): each for heading, each in chosen.items()}
    meanings: dict[int, Meaning] = {}
    for place, key in enumerate(keys):
        if key in by_key and (by_key[key] == Meaning.LEFT_OUT or key not in keys[:place]):
            meanings[place] = by_key[key]
    for meaning, patterns in _HEADINGS.items():
        fitting = (
            place for pattern in patterns for place, key in enumerate(keys) if key and re.fullmatch(pattern, key)
        )
        free = next((place for place in fitting if place not in meanings), None)
        if free is not None and meaning not in meanings.values():
            meanings[free] = meaning
    # The results in a table that Epith exported would go stale beside the image. The user's columns come after them.
    results_end = 0
    if _ONLY_IN_EPITHS_TABLES.intersection(keys):
        results_end = next((place + 1 for place, key in enumerate(keys) if key in _LAST_OF_EPITHS_COLUMNS), len(keys))
    is_by_case = Meaning.IMAGE not in meanings.values()
    columns, headings = [], [" ".join(cell.split()) for cell in cells]
    for place, heading in enumerate(headings):
        repeats = headings[:place].count(heading)
        named = f"{heading} ({repeats + 1})" if heading and repeats else heading
        rest = Meaning.OWN if heading and place >= results_end else Meaning.LEFT_OUT
        meaning = meanings.get(place, rest)
        # A case's grade is not that of each of its images.
        columns.append(Column(named, rest if is_by_case and meaning == Meaning.GRADE else meaning))
    return columns


def is_header(columns: list[Column], *, least_known: int = 1, of: Meaning = Meaning.IMAGE) -> bool:
    """Whether it heads a table with a row for each image, or each case."""
    known = [column.meaning for column in columns if column.meaning in _HEADINGS]
    return of in known and len(known) >= least_known and sum(bool(each.heading) for each in columns) > 1
