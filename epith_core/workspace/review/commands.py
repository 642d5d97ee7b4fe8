"""What every command has in common, and the question with which one can be turned back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from epith_core.errors import ConflictError
from epith_core.geometry import Box
from epith_core.workspace.review.scene import Scene

Coordinate = Annotated[float, Meta(ge=-1e7, le=1e7)]
SentPoint = tuple[Coordinate, Coordinate]
"""In image pixels."""
Path = Annotated[list[SentPoint], Meta(min_length=1, max_length=20_000)]
Radius = Annotated[float, Meta(gt=0, le=1e6)]
SentId = Annotated[str, Meta(pattern=r"^[\w-]{1,64}\Z")]
RowId = Annotated[int, Meta(gt=0, lt=2**31)]

Change = Callable[[], Box | None]
"""Stores something. It gives a box around the mask pixels that it changed, if any."""


class Command(Struct, tag_field="kind", frozen=True, forbid_unknown_fields=True):
    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def prepare(self, scene: Scene) -> Change:
        """Slow work goes here, where it holds up no other writer. The change then runs in one transaction."""
        return lambda: self.perform(scene)

    def perform(self, scene: Scene) -> Box | None:
        """The change, for a command with nothing to prepare."""
        raise NotImplementedError


class OutlineCommand(Command, frozen=True):
    """It holds only for the revision of the outline that was on screen."""

    def question_if_changed(self, cause: str) -> Question:
        text = f"{cause} Look at the outline as it is now, with your changes over it."
        return Question("outline", text, [Answer("Apply my changes to it")])


@dataclass(frozen=True)
class Answer:
    label: str
    changes: dict[str, Any] = field(default_factory=dict)
    """To the command's fields, before it is sent again."""


Topic = Literal["outline", "approval", "grade", "note", "refused"]


class Question(ConflictError):
    """A command was not applied. The browser keeps it until the reader picks an answer or lets it go."""

    def __init__(self, topic: Topic, text: str, answers: Sequence[Answer] = ()) -> None:
        super().__init__(text)
        self.topic, self.answers = topic, answers
