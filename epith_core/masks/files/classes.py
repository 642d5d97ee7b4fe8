"""What the classes in a batch of mask files mean.

A class is named as in its file ("Tumor"), by its value ("2") or by its colour ("#ff0000").
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from epith_core.errors import InputError

EPITHELIUM_CLASS, IGNORED_CLASS, REVIEWED_CLASS = "Epithelium", "Ignore*", "Reviewed*"
UNCLASSIFIED = "Unclassified"
BLACK, WHITE = "0", "255"
EVERY_CLASS = "*"


class PaletteIndex(str):
    """A class's number in a palette. Programs choose it freely, so it says nothing of the same grey value elsewhere."""


class Role(StrEnum):
    EPITHELIUM = "Epithelium"
    OTHER = "Other tissue"
    IGNORED = "Ignore"
    REVIEWED = "Reviewed region"
    """Everything inside has been outlined, so what is not epithelium there is other tissue."""
    LEFT_OUT = "Leave out"


_USUAL_ROLES = {
    **dict.fromkeys([BLACK, "background", "_background_"], Role.OTHER),
    REVIEWED_CLASS.casefold(): Role.REVIEWED,
    **dict.fromkeys([IGNORED_CLASS.casefold(), "ignore", "__ignore__"], Role.IGNORED),
    # These go around areas of interest, and say nothing about what is inside.
    **dict.fromkeys(["region*", "roi", "tissue"], Role.LEFT_OUT),
}
_PLAIN = {WHITE, EPITHELIUM_CLASS.casefold(), UNCLASSIFIED.casefold(), "layer 1"}
_NEVER_ASSUMED = {"stroma", "necrosis", "immune cells", "negative", "other"}


@dataclass(frozen=True)
class ClassRoles:
    """The roles that were given; any other class has its usual one. Letter case does not matter."""

    given: Mapping[str, Role] = field(default_factory=dict)
    """`EVERY_CLASS` stands for all that have no other role, as where each gland has a number of its own."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "given", {name.casefold(): Role(role) for name, role in self.given.items()})

    def of(self, name: str) -> Role:
        return self.given.get(name.casefold()) or _USUAL_ROLES.get(name.casefold(), Role.OTHER)

    def completed(self, files: Iterable[Collection[str]]) -> "ClassRoles":
        """These roles, and those that the classes of each file make plain. Any other class stays `undecided`.

        The whole batch decides: a file that holds only class 2 is not plain if its neighbour holds 1 and 2.
        """
        files = list(files)
        found = [{name.casefold() for name in classes} for classes in files]
        names = set().union(*found)
        chosen = {name for name, role in self.given.items() if role == Role.EPITHELIUM}
        open_names = set(self.undecided(names))
        if EVERY_CLASS in self.given:
            return ClassRoles({**self.given, **dict.fromkeys(open_names, self.given[EVERY_CLASS])})
        if chosen and open_names and not chosen & names:
            raise InputError(f"No mask has the class {listed(chosen)}. Their classes are: {listed(open_names)}.")
        rivals = [classes & (open_names | chosen) for classes in found]
        contested = set().union(*(classes for classes in rivals if len(classes) > 1))
        telling = (open_names | chosen) - _PLAIN
        uses = {(name.casefold(), (*_kind(name), type(name))) for classes in files for name in classes}
        kinds = Counter(kind for name, kind in uses if name in telling)
        contested |= {name for name, kind in uses if name in telling and kinds[kind] > 1} | _NEVER_ASSUMED
        roles = dict.fromkeys(open_names - contested, Role.EPITHELIUM)
        # Naming the epithelium settles its rivals, but says nothing about files of another kind.
        settled = {name for name in open_names if _kind(name) in map(_kind, chosen)}
        settled = settled.union(*(classes for classes in rivals if classes & (chosen | settled)))
        roles |= dict.fromkeys(open_names & contested & settled, Role.OTHER)
        return ClassRoles({**self.given, **roles})

    def undecided(self, classes: Iterable[str]) -> list[str]:
        """The classes that have neither a given role nor a usual one."""
        return [name for name in classes if name.casefold() not in self.given and name.casefold() not in _USUAL_ROLES]


def listed(names: Collection[str], most: int = 12) -> str:
    return ", ".join(sorted(names)[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _kind(name: str) -> tuple[bool, bool]:
    """Whether a class is named by a value, a colour or a word. Only classes of one kind compete for a role."""
    return name.isdigit(), name.startswith("#")
