"""The options that say what the classes of a mask file mean."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from epith_core.masks.files.classes import ClassRoles, Role

_OPTIONS = {
    "epithelium": (
        Role.EPITHELIUM,
        "A class that is epithelium: a name, a value (2), a colour (#ff0000), or * for all.",
    ),
    "other": (Role.OTHER, "A class that is other tissue, as any is once --epithelium is given."),
    "ignore-class": (Role.IGNORED, "A class that neither trains nor scores."),
    "reviewed": (Role.REVIEWED, "A class of regions within which all epithelium is outlined."),
    "leave-out": (Role.LEFT_OUT, "A class of outlines to pass over."),
}


def class_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a `roles` argument. Each option may be repeated."""

    @wraps(command)
    def with_roles(**options: Any) -> None:
        given = {name: role for option, (role, _) in _OPTIONS.items() for name in options.pop(option.replace("-", "_"))}
        command(roles=ClassRoles(given), **options)

    decorated: Callable[..., None] = with_roles
    for option, (_, help_text) in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{option}", multiple=True, metavar="CLASS", help=help_text)(decorated)
    return decorated
