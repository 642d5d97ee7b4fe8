"""What one browser session remembers while it is on the Review screen. None of it is unsaved work."""

from dataclasses import dataclass, field

import streamlit as st

from epith_core.grading.grades import Grade
from epith_core.ui.review.canvas import Canvas
from epith_core.ui.review.queue import Queue
from epith_core.ui.viewer.component import Link
from epith_core.ui.viewer.shapes import ShapeClick
from epith_core.workspace.review.agreement import Agreement
from epith_core.workspace.review.approving import Doubt

NO_IMAGE = -1


@dataclass(frozen=True)
class Conflict:
    message: str
    version_id: int | None


@dataclass
class OpenImage:
    """Forgotten on moving to another image."""

    id: int
    note: str | None = None
    """As the note's box last held it."""
    question: Doubt | Conflict | None = None
    """What stands between the reviewer and approval."""
    sheet: Canvas | None = None
    click: ShapeClick | None = None
    suggestion: Grade | None = None
    """The suggested grade that is on screen."""
    jobs: dict[tuple[str, float], int] = field(default_factory=dict)
    """The prediction job asked for, by model and scale, so that one that fails is not asked for without end."""
    agreement: Agreement = field(default_factory=Agreement)


@dataclass
class Visit:
    link: Link = field(default_factory=Link)
    queue: Queue = field(default_factory=Queue)
    image: OpenImage = field(default_factory=lambda: OpenImage(NO_IMAGE))
    addresses: set[str | None] = field(default_factory=set)
    """What the URL's `image` has been. A browser that is a run behind sends an old one, which is no wish to go back."""
    toasts: list[str] = field(default_factory=list)

    def open(self, image_id: int) -> None:
        if image_id != self.image.id:
            self.image, self.link.request = OpenImage(image_id), None

    def open_address(self, address: str | None) -> None:
        """Without one, the first image of the queue."""
        if address is None:
            self.open(self.queue.ids[0] if self.queue.ids else NO_IMAGE)
        else:
            self.open(int(address) if address.isdecimal() and len(address) < 10 else 0)

    def step(self, direction: int) -> bool:
        """To the next (+1) or previous (-1) image of the queue, if there is one."""
        neighbour = self.queue.neighbour(self.image.id, direction)
        if neighbour is not None:
            self.open(neighbour.id)
        return neighbour is not None


def current_visit() -> Visit:
    if "review_visit" not in st.session_state:
        st.session_state.review_visit = Visit()
    visit: Visit = st.session_state.review_visit
    return visit
