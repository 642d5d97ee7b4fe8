"""The labels that epithelium can carry: a kind of tissue, or a grade."""

from enum import StrEnum

Colour = tuple[int, int, int]


class Label(StrEnum):
    """Masks store a label by its place in this list, so new ones go at the end."""

    SQUAMOUS = "Squamous"
    GLANDULAR = "Glandular"
    METAPLASIA = "Metaplasia"
    NORMAL = "Normal"
    CIN1 = "CIN1"
    CIN2 = "CIN2"
    CIN3 = "CIN3"
    HSIL = "HSIL"
    AIS = "AIS"
    CARCINOMA = "Carcinoma"
    UNGRADABLE = "Ungradable"

    @property
    def code(self) -> int:
        """From 1; 0 stands for no label."""
        return LABEL_BY_CODE.index(self)

    @property
    def kind(self) -> Label | None:
        """Squamous or Glandular. A carcinoma may be either."""
        if self == Label.CARCINOMA:
            return None
        return Label.GLANDULAR if self in (Label.GLANDULAR, Label.AIS) else Label.SQUAMOUS

    @property
    def is_grade(self) -> bool:
        return self not in (Label.SQUAMOUS, Label.GLANDULAR, Label.METAPLASIA)

    @property
    def colour(self) -> Colour:
        return _COLOURS[self]

    @property
    def hex_colour(self) -> str:
        return f"#{bytes(self.colour).hex()}"


LABEL_BY_CODE: tuple[Label | None, ...] = (None, *Label)

UNLABELLED_COLOUR = (0, 180, 80)
# They differ in lightness too, so that every pair stays apart with each kind of colour blindness.
_COLOURS = {
    Label.SQUAMOUS: (62, 182, 253),
    Label.GLANDULAR: (0, 61, 250),
    Label.METAPLASIA: (191, 255, 210),
    Label.NORMAL: (30, 128, 104),
    Label.CIN1: (255, 255, 30),
    Label.CIN2: (237, 155, 4),
    Label.CIN3: (120, 16, 26),
    Label.HSIL: (212, 81, 45),
    Label.AIS: (94, 0, 130),
    Label.CARCINOMA: (25, 17, 40),
    Label.UNGRADABLE: (166, 177, 195),
}
