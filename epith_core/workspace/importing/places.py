"""The folders on the server from which the screen may register slides in place."""

import os
from pathlib import Path

from epith_core.errors import InputError

VARIABLE = "EPITH_SLIDE_FOLDERS"


def allowed_folders() -> list[Path]:
    """The folders in EPITH_SLIDE_FOLDERS, which lists them as PATH does."""
    return [Path(folder).expanduser().resolve() for folder in os.environ.get(VARIABLE, "").split(os.pathsep) if folder]


def is_allowed(path: Path) -> bool:
    resolved = path.resolve()
    return any(resolved.is_relative_to(folder) for folder in allowed_folders())


def allowed_path(typed: str | Path) -> Path:
    """The file or folder that a user typed. The refusal is the same whether or not it exists elsewhere."""
    path = Path(str(typed).strip().strip('"'))
    if "\0" in str(path) or not is_allowed(path):
        raise InputError(f"{path} is not in a folder that Epith may read. Whoever runs it lists those in {VARIABLE}.")
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for an overlong name)
        raise InputError(f"{path} was not found.")
    return path.resolve()
