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
_EPITHS_OWN = {"scaleorigin", "workingmicronsperpixel"}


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
    # The rest of a table that Epith exported is its results, which would go stale beside the image.
    rest = Meaning.LEFT_OUT if _EPITHS_OWN.issubset(keys) else Meaning.OWN
    columns, headings = [], [" ".join(cell.split()) for cell in cells]
    for place, heading in enumerate(headings):
        repeats = headings[:place].count(heading)
        named = f"{heading} ({repeats + 1})" if heading and repeats else heading
        columns.append(Column(named, meanings.get(place, rest if heading else Meaning.LEFT_OUT)))
    return columns


def is_header(columns: list[Column], *, least_known: int = 1) -> bool:
    known = [column.meaning for column in columns if column.meaning in _HEADINGS]
    return Meaning.IMAGE in known and len(known) >= least_known and sum(bool(each.heading) for each in columns) > 1
