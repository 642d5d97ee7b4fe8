"""The grades of an image or a case. Each is also a label, of the same name, that epithelium can carry."""

from collections.abc import Iterable
from enum import StrEnum

from epith_core.masks.label_names import parse_label


class Grade(StrEnum):
    NORMAL = "Normal"
    CIN1 = "CIN1"
    CIN2 = "CIN2"
    CIN3 = "CIN3"
    HSIL = "HSIL"
    """CIN2 or CIN3, not said which."""
    UNGRADABLE = "Ungradable"
    AIS = "AIS"
    CARCINOMA = "Carcinoma"


BY_SEVERITY = tuple(map(Grade, ("Ungradable", "Normal", "CIN1", "CIN2", "HSIL", "CIN3", "AIS", "Carcinoma")))


def worst(names: Iterable[str | None]) -> Grade | None:
    """The most severe of some grades or labels. Those that name only a kind of tissue are passed over."""
    present = set(names)
    return next((grade for grade in reversed(BY_SEVERITY) if grade in present), None)


def parse_grade(text: str) -> Grade | None:
    """The grade that a text names, or None if in doubt."""
    # As the name of a class, Negative is QuPath's word for unstained cells, so it is no label.
    return Grade.NORMAL if text.strip().casefold() == "negative" else worst([parse_label(text)])
