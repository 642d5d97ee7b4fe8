"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share done, from 0 to 1. It may raise `Cancelled` to stop the work."""


def unreported(_share: float) -> None:
    """The `Progress` of a caller that does not care."""
