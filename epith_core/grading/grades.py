"""The CIN grades."""

from enum import StrEnum


class Grade(StrEnum):
    NORMAL = "Normal"
    CIN1 = "CIN1"
    CIN2 = "CIN2"
    CIN3 = "CIN3"
    HSIL = "HSIL"
    """CIN2 or CIN3, not said which."""
    UNGRADABLE = "Ungradable"


BY_SEVERITY = (Grade.UNGRADABLE, Grade.NORMAL, Grade.CIN1, Grade.CIN2, Grade.HSIL, Grade.CIN3)
