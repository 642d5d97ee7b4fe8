"""What the classes in a batch of mask files mean.

A class is named as in its file ("Tumor"), by its value ("2") or by its colour ("#ff0000").
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

EPITHELIUM_CLASS, IGNORED_CLASS, REVIEWED_CLASS = "Epithelium", "Ignore*", "Reviewed*"
UNCLASSIFIED = "Unclassified"
BLACK, WHITE = "0", "255"


class Role(StrEnum):
    EPITHELIUM = "Epithelium"
    OTHER = "Other tissue"
    IGNORED = "Ignore"
    REVIEWED = "Reviewed region"
    """Everything inside has been outlined, so what is not epithelium there is other tissue."""
    LEFT_OUT = "Leave out"


_USUAL_ROLES = {
    BLACK: Role.OTHER,
    REVIEWED_CLASS.casefold(): Role.REVIEWED,
    **dict.fromkeys([IGNORED_CLASS.casefold(), "ignore"], Role.IGNORED),
    # These go around areas of interest, and say nothing about what is inside.
    **dict.fromkeys(["region*", "roi", "tissue"], Role.LEFT_OUT),
}
_NEVER_ASSUMED = {"stroma", "necrosis", "immune cells", "negative", "other", "background"}


@dataclass(frozen=True)
class ClassRoles:
    """The roles that were given; any other class has its usual one. Letter case does not matter."""

    given: Mapping[str, Role] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "given", {name.casefold(): Role(role) for name, role in self.given.items()})

    def of(self, name: str) -> Role:
        return self.given.get(name.casefold()) or _USUAL_ROLES.get(name.casefold(), Role.OTHER)

    def completed(self, files: Iterable[Collection[str]]) -> "ClassRoles | None":
        """These roles with the epithelium's filled in, from the classes of each file; None if the user must say.

        The whole batch decides: a file that holds only class 2 is not plain if its neighbour holds 1 and 2.
        """
        if Role.EPITHELIUM in self.given.values():
            return self
        open_classes = [self.undecided(classes) for classes in files]
        names = {name.casefold() for classes in open_classes for name in classes}
        telling = names - {WHITE, EPITHELIUM_CLASS.casefold(), UNCLASSIFIED.casefold()}
        kinds = Counter((name.isdigit(), name.startswith("#")) for name in telling)
        if any(count > 1 for count in [*map(len, open_classes), *kinds.values()]) or names & _NEVER_ASSUMED:
            return None
        return ClassRoles({**self.given, **dict.fromkeys(names, Role.EPITHELIUM)})

    def undecided(self, classes: Iterable[str]) -> list[str]:
        """Those that have neither a given role nor a usual one."""
        return [name for name in classes if name.casefold() not in self.given and name.casefold() not in _USUAL_ROLES]
