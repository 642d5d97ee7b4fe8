"""Compares the case, grade, scale and own columns that an import gives an image with those that it has."""

import math
import re
from collections import defaultdict
from typing import Any

from epith_core.scale import Scale
from epith_core.store.tables import Image
from epith_core.workspace.importing.plan import Aspect, Change, Verdict
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.row_pairing import PlacedRow

Details = dict[tuple[Aspect, str], Any]
"""Values by their aspect and, for a column of the user's own, its heading."""
_NOTE_HEADING = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)
_SAME_SCALE = 2e-3
"""A sheet may hold 0.499 for a file's 0.4990, and 0.253 for its 0.2527."""


def wanted_details(name: str, rows: list[PlacedRow], request: ImportRequest | None, failures: list[str]) -> Details:
    """What the rows say, over what was typed for all. Where rows disagree, nothing is taken."""
    said: dict[tuple[Aspect, str], dict[Any, str]] = defaultdict(dict)
    for where, row in rows:
        cells: Details = {
            (Aspect.CASE, ""): row.case,
            (Aspect.GRADE, ""): row.grade,
            (Aspect.MICRONS, ""): row.microns_per_pixel,
            **{(Aspect.OWN_COLUMN, heading): text for heading, text in row.own_columns.items()},
        }
        for key, value in cells.items():
            if value is not None:
                said[key].setdefault(value, where)
    details: Details = {}
    if request:
        details[Aspect.CASE, ""] = (request.case or "").strip() or None
        details[Aspect.MICRONS, ""] = request.scale.microns_per_pixel
        details[Aspect.MAGNIFICATION, ""] = request.scale.magnification
    for (aspect, heading), places in said.items():
        details[aspect, heading] = next(iter(places)) if len(places) == 1 else None
        if len(places) > 1:
            versions = " and ".join(f"{where} ({_in_words(value)})" for value, where in list(places.items())[:3])
            failures.append(f"{versions} disagree about the {heading or aspect} of {name}. Neither is used.")
    return {key: value for key, value in details.items() if value is not None}


def with_own_note(details: Details) -> Details:
    """A reader's notes are part of her reading. As a column of the image, they would be shown to her colleagues."""
    keys = [key for key in details if key[0] == Aspect.OWN_COLUMN and _NOTE_HEADING.fullmatch(key[1])]
    note = {(Aspect.NOTE, ""): " ".join(details[key] for key in keys)} if keys else {}
    return {key: value for key, value in details.items() if key not in keys} | note


def typed_scale(details: Details) -> Scale:
    return Scale(details.get((Aspect.MICRONS, "")), details.get((Aspect.MAGNIFICATION, "")))


def detail_changes(image: Image, details: Details) -> list[Change]:
    stored = {} if image.id is None else stored_details(image)
    changes = []
    for (aspect, heading), value in details.items():
        old = stored.get((aspect, heading))
        is_same = math.isclose(old, value, rel_tol=_SAME_SCALE) if isinstance(old, float) else old == value
        verdict = Verdict.ADDED if old is None else Verdict.UNCHANGED if is_same else Verdict.CONFLICT
        changes.append(Change(image, aspect, verdict, value, _in_words(value), _in_words(old), heading))
    return changes


def stored_details(image: Image) -> Details:
    return {
        (Aspect.CASE, ""): image.case,
        (Aspect.GRADE, ""): image.grade,
        (Aspect.NOTE, ""): image.note or None,
        (Aspect.MICRONS, ""): image.microns_per_pixel,
        (Aspect.MAGNIFICATION, ""): image.magnification,
        **{(Aspect.OWN_COLUMN, heading): text for heading, text in (image.own_columns or {}).items()},
    }


def _in_words(value: object) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
