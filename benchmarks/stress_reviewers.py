"""Simulated reviewers, who draw over HTTP and can tell afterwards whether each stroke is there."""

import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx
import numpy as np
from sqlalchemy import select

from epith_core.geometry import Size
from epith_core.masks.mask import EPITHELIUM, PAINTED
from epith_core.store.tables import Draft, Edit, Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.drafts import Desk
from tests.browser.server import Server

PICTURE = Size(2048, 1536)
CELL = Size(64, 12)
"""Each stroke has a cell of the mask to itself, so that a lost one cannot hide under another."""
COLUMNS, CELL_COUNT = PICTURE.width // CELL.width, PICTURE.area // CELL.area


@dataclass
class Reviewer:
    """Draws as the viewer does: each answer brings the new outline, and an unanswered command is sent again."""

    name: str
    image: Image
    prediction_id: int | None = None
    revision: str = "blank"
    save_ms: list[float] = field(default_factory=list)
    """One for each acknowledged stroke."""
    unanswered: int = 0
    errors: list[str] = field(default_factory=list)

    def draw(self, server: Server, pause_seconds: float, stop: threading.Event) -> None:
        shown = {"image_id": self.image.id, "content_hash": self.image.content_hash, "reviewer": self.name}
        shown |= {"prediction_id": self.prediction_id}
        chance, step = random.Random(self.name), self.image.mask_downsample
        with http_client(server) as client:
            while not stop.wait(chance.uniform(0, 2 * pause_seconds)) and (number := len(self.save_ms)) < CELL_COUNT:
                command = {"kind": "brush", "points": (stroke_points(number) * step).tolist(), "radius": 3 * step}
                sent = {"id": f"{self.name}-{number}", "shown": shown, "revision": self.revision, "command": command}
                try:
                    started = time.perf_counter()
                    answer = client.post("/commands?level=0", json=sent).raise_for_status().json()
                    self.save_ms.append((time.perf_counter() - started) * 1000)
                    self.revision = answer["after"]
                except httpx.TransportError:
                    self.unanswered += 1
                except httpx.HTTPStatusError as error:
                    self.errors.append(error.response.text)

    def count_lost(self, workspace: Workspace) -> int:
        """Of the strokes acknowledged before this call."""
        strokes = [stroke_points(number).astype(int) for number in range(len(self.save_ms))]
        mask = Desk(workspace, self.image.id, self.name).working_mask().read(PICTURE.box)
        drawn = mask & (EPITHELIUM | PAINTED) == EPITHELIUM | PAINTED
        return sum(not drawn[points[:, 1], points[:, 0]].all() for points in strokes)

    def count_repeated(self, workspace: Workspace) -> int:
        """The last stroke may have been saved though its answer was cut off."""
        own = select(Edit.id).join(Draft).where(Draft.reviewer == self.name, Edit.tool == "brush")
        with workspace.database.read() as session:
            return max(0, len(session.scalars(own).all()) - len(self.save_ms) - bool(self.unanswered))


def http_client(server: Server) -> httpx.Client:
    # Plain HTTP on loopback: loading certificates would only take time from the server.
    return httpx.Client(
        base_url=f"{server.url}/epith", headers=server.authorization, trust_env=False, verify=False, timeout=90
    )


def stroke_points(number: int) -> np.ndarray:
    row, column = divmod(number, COLUMNS)
    along = np.linspace(6, CELL.width - 6, 40)
    return np.column_stack([column * CELL.width + along, (row + 0.5) * CELL.height + np.sin(along / 5)])


def stroke_faults(workspace: Workspace, reviewers: Sequence[Reviewer]) -> dict[str, int]:
    errors = [error for reviewer in reviewers for error in reviewer.errors]
    for error in set(errors):
        print(error)
    return {
        "errors": len(errors),
        "reviewers with no stroke saved": sum(not reviewer.save_ms for reviewer in reviewers),
        "lost strokes": sum(reviewer.count_lost(workspace) for reviewer in reviewers),
        "repeated strokes": sum(reviewer.count_repeated(workspace) for reviewer in reviewers),
    }


@contextmanager
def drawing(server: Server, reviewers: Sequence[Reviewer], pause_seconds: float) -> Iterator[None]:
    stop = threading.Event()
    threads = [threading.Thread(target=each.draw, args=(server, pause_seconds, stop)) for each in reviewers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
