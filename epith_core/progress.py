"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share done, from 0 to 1. It may raise `Cancelled` to stop the work."""
Report = Callable[[float, str], None]
"""Likewise, with what is being worked on."""


def unreported(_share: float) -> None:
    """The `Progress` of a caller that does not care."""
