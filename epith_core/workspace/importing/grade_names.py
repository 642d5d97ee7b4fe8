"""The ways in which people write a CIN grade."""

import re
import unicodedata

from epith_core.grading.grades import Grade

_NUMBERED = {"1": Grade.CIN1, "2": Grade.CIN2, "3": Grade.CIN3, "i": Grade.CIN1, "ii": Grade.CIN2, "iii": Grade.CIN3}
_NAMED = {
    "normal": Grade.NORMAL,
    "negative": Grade.NORMAL,
    "lsil": Grade.CIN1,
    "hsil": Grade.HSIL,
    "ungradable": Grade.UNGRADABLE,
    "ungradeable": Grade.UNGRADABLE,
}
_TWO_OR_THREE = re.compile(r"(hsil\W*)?cin\W*(2|ii)\s*([/\-–—]|or)\s*(cin\W*)?(3|iii)(\W*hsil)?\W*")
_CIN = re.compile(r"(?P<before>[lh]sil)?cin(?P<number>[123]|i{1,3})(?P<after>[lh]sil)?")


def parse_grade(text: str) -> Grade | None:
    """The grade that a text names. None if in doubt: a bare number, a range such as CIN 1-2, or LSIL with CIN 3."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    if _TWO_OR_THREE.fullmatch(plain):
        return Grade.HSIL
    words = re.findall(r"[^\s()\[\],./_:;\-–—]+", plain)
    squeezed = "".join(words)
    match = _CIN.fullmatch(squeezed)
    # Squeezed together, CIN I-II would read as CIN III.
    if match is None or not any(match["number"] in word for word in words if word not in ("lsil", "hsil")):
        return _NAMED.get(squeezed)
    grade = _NUMBERED[match["number"]]
    tiers = {match["before"], match["after"]} - {None}
    return grade if tiers <= {"lsil" if grade == Grade.CIN1 else "hsil"} else None
