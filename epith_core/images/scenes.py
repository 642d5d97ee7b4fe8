"""The separate pictures that one file may hold."""

from collections.abc import Sequence
from typing import NamedTuple

from epith_core.geometry import Size


class Scene(NamedTuple):
    number: int
    """From 1, in the file's order."""
    size: Size


def largest(scenes: Sequence[Scene]) -> Scene:
    """The scene that is opened when none is named."""
    return max(scenes, key=lambda scene: scene.size.area)
