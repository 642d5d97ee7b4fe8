"""What the classes in a batch of mask files mean.

A class is named as in its file ("Tumor"), by its value ("2") or by its colour ("#ff0000").
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from epith_core.errors import InputError
from epith_core.masks.label_names import parse_label
from epith_core.masks.labels import Label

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
NOT_EPITHELIUM = {"stroma", "necrosis", "immune cells", "other"}
_NEVER_ASSUMED = {*NOT_EPITHELIUM, "negative"}
_EVERYDAY_LABELS = {"normal", "gland", "glands"}
"""Beside a class such as Tumor that the user has named as the epithelium, these stand for other tissue."""


@dataclass(frozen=True)
class ClassRoles:
    """The roles and labels that were given; any other class has its usual ones. Letter case does not matter."""

    given: Mapping[str, Role] = field(default_factory=dict)
    """`EVERY_CLASS` stands for all that have no other role, as where each gland has a number of its own."""
    labels: Mapping[str, Label | None] = field(default_factory=dict)
    """These classes are epithelium, with that label or with none."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "given", {name.casefold(): Role(role) for name, role in self.given.items()})
        labels = {name.casefold(): label and Label(label) for name, label in self.labels.items()}
        object.__setattr__(self, "labels", labels)

    def of(self, name: str) -> Role:
        return self._decided(name.casefold()) or Role.OTHER

    def label_of(self, name: str) -> Label | None:
        return self.labels.get(name.casefold(), parse_label(name)) if self.of(name) == Role.EPITHELIUM else None

    def completed(self, files: Iterable[Collection[str]]) -> ClassRoles:
        """These roles, and those that the classes of each file make plain. Any other class stays `undecided`.

        The whole batch decides: a file that holds only class 2 is not plain if its neighbour holds 1 and 2.
        """
        files = list(files)
        found = [{name.casefold() for name in classes} for classes in files]
        names = set().union(*found)
        chosen = {name for name, role in self.given.items() if role == Role.EPITHELIUM}
        open_names = set(self.undecided(names))
        if EVERY_CLASS in self.given:
            return self._with(dict.fromkeys(open_names, self.given[EVERY_CLASS]))
        for wanted in (chosen, set(self.labels)):
            if wanted and open_names and not wanted & names:
                raise InputError(f"No mask has the class {listed(wanted)}. Their classes are: {listed(open_names)}.")
        labelled = {name for name in names - chosen if self.of(name) == Role.EPITHELIUM}
        if chosen & names and labelled <= _EVERYDAY_LABELS - set(self.labels):
            open_names, labelled = open_names | labelled, set()
        candidates = open_names | chosen | labelled
        rivals = [classes & candidates for classes in found]
        contested = set().union(*(classes for classes in rivals if len(classes) > 1))
        telling = candidates - _PLAIN
        uses = {(name.casefold(), (*_kind(name), type(name))) for classes in files for name in classes}
        kinds = Counter(kind for name, kind in uses if name in telling)
        contested |= {name for name, kind in uses if name in telling and kinds[kind] > 1} | _NEVER_ASSUMED
        roles = dict.fromkeys(open_names - contested, Role.EPITHELIUM)
        # Naming the epithelium settles its rivals, but says nothing about files of another kind.
        settled = {name for name in open_names if _kind(name) in map(_kind, chosen)}
        settled = settled.union(*(classes for classes in rivals if classes & (chosen | settled)))
        roles |= dict.fromkeys(open_names & contested & settled, Role.OTHER)
        if labelled:  # Labels settle only the plainest of their rivals: Tumor beside CIN3 may be epithelium too.
            roles |= dict.fromkeys(open_names & NOT_EPITHELIUM, Role.OTHER)
            roles |= dict.fromkeys(open_names & {EPITHELIUM_CLASS.casefold()}, Role.EPITHELIUM)
        return self._with(roles)

    def undecided(self, classes: Iterable[str]) -> list[str]:
        """The classes that have neither a given role nor a usual one."""
        return [name for name in classes if self._decided(name.casefold()) is None]

    def _decided(self, name: str) -> Role | None:
        if name in self.labels:
            return Role.EPITHELIUM
        return self.given.get(name) or _USUAL_ROLES.get(name) or (Role.EPITHELIUM if parse_label(name) else None)

    def _with(self, roles: Mapping[str, Role]) -> ClassRoles:
        return ClassRoles({**self.given, **roles}, self.labels)


def listed(names: Collection[str], most: int = 12) -> str:
    return ", ".join(sorted(names)[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _kind(name: str) -> tuple[bool, bool]:
    """Whether a class is named by a value, a colour or a word. Only classes of one kind compete for a role."""
    return name.isdigit(), name.startswith("#")
