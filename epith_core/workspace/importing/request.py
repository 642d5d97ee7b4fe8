"""What a user asks of an import."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from epith_core.masks.files.classes import ClassRoles
from epith_core.scale import Scale
from epith_core.workspace.importing.sheet_columns import Meaning

_PATH_FIELDS = ("paths", "masks", "ignore", "sheets", "on_server")


@dataclass(frozen=True)
class ImportRequest:
    paths: tuple[Path, ...] = ()
    """Files and folders of any kind."""
    masks: tuple[Path, ...] = ()
    ignore: tuple[Path, ...] = ()
    sheets: tuple[Path, ...] = ()
    """Without any, the label sheets among `paths` are used."""
    scale: Scale = field(default_factory=Scale)
    case: str | None = None
    """Like `scale`, for the images among `paths` of which no sheet says otherwise."""
    roles: ClassRoles = field(default_factory=ClassRoles)
    complete: bool | None = None
    """Whether outlines cover all the epithelium. Unless their file says, a picture's do and a slide's do not."""
    in_place: bool = False
    on_server: tuple[Path, ...] = ()
    """Like `paths`, but named on the screen: always used in place, and only within the folders that are allowed."""
    complete_by_file: dict[str, bool] = field(default_factory=dict)
    """Like `complete`, for single files, named as the plan names them."""
    columns: dict[str, Meaning] = field(default_factory=dict)
    """What the sheets' columns mean, by heading, where that is not as Epith would take them."""
    unturned_masks: bool = False
    """A mask that fits its picture both upright and as stored was drawn on the stored pixels."""
    with_predictions: bool = False
    """Masks that a model made, and nobody has edited, may become truths."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {name: [str(path) for path in getattr(self, name)] for name in _PATH_FIELDS}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        values: dict[str, Any] = {name: tuple(map(Path, stored[name])) for name in _PATH_FIELDS}
        values.update(scale=Scale(**stored["scale"]), roles=ClassRoles(**stored["roles"]))
        values["columns"] = {heading: Meaning(meaning) for heading, meaning in stored.get("columns", {}).items()}
        return cls(**stored | values)
