"""The options that say what the classes of a mask file mean."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from epith_core.masks.files.classes import ClassRoles, Role
from epith_core.masks.label_names import parse_label
from epith_core.masks.labels import Label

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


def _class_and_label(text: str) -> tuple[str, Label]:
    name, _, wanted = text.rpartition("=")
    if name.strip() and (label := parse_label(wanted)):
        return name.strip(), label
    raise ValueError(f"“{text}” is not CLASS=LABEL. The labels are {', '.join(Label)}.")


def class_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a `roles` argument. Each option may be repeated."""

    @wraps(command)
    def with_roles(**options: Any) -> None:
        given = {name: role for option, (role, _) in _OPTIONS.items() for name in options.pop(option.replace("-", "_"))}
        command(roles=ClassRoles(given, dict(options.pop("label"))), **options)

    decorated = click.option(
        "--label",
        multiple=True,
        type=_class_and_label,
        metavar="CLASS=LABEL",
        help="A class that is epithelium with a label, such as 3=CIN2. One that is named like a label needs none.",
    )(with_roles)
    for option, (_, help_text) in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{option}", multiple=True, metavar="CLASS", help=help_text)(decorated)
    return decorated
