"""Names for exported files that are safe on every system and never collide."""

import re
import unicodedata
from collections.abc import Iterable

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_EXTENSION = re.compile(r"(?<=.)(\.ome)?\.[a-z][a-z0-9]{1,6}$", re.IGNORECASE)
_LONGEST_STEM_BYTES = 200


def stem_of(name: str) -> str:
    return _EXTENSION.sub("", name)


def safe_stem(stem: str) -> str:
    """The stem without anything that could leave a folder or hide the file."""
    stem = _FORBIDDEN.sub("_", unicodedata.normalize("NFC", stem)).strip(". ")
    stem = stem.encode(errors="replace")[:_LONGEST_STEM_BYTES].decode(errors="ignore")
    return f"_{stem}" if not stem or _WINDOWS_DEVICE.match(stem) else stem


def unique_stems(names: Iterable[str], in_use: Iterable[str] = ()) -> list[str]:
    """A `safe_stem` for each name. Repeats, in any letter case, and stems `in_use` get -2, -3 and so on."""
    stems = [safe_stem(stem_of(name)) for name in names]
    last_numbers = {stem.casefold(): 1 for stem in in_use}
    taken = {stem.casefold() for stem in stems} | set(last_numbers)
    for place, stem in enumerate(stems):
        key = stem.casefold()
        number = last_numbers.get(key, 0) + 1
        if number > 1:
            while f"{key}-{number}" in taken:
                number += 1
            stems[place] = f"{stem}-{number}"
            taken.add(f"{key}-{number}")
        last_numbers[key] = number
    return stems
