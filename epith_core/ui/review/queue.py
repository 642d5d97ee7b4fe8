"""The order in which images come up for review."""

from contextlib import suppress
from dataclasses import dataclass, field

from epith_core.errors import MissingError
from epith_core.store.images import ImageFilter
from epith_core.store.tables import Image
from epith_core.ui.context import workspace
from epith_core.workspace.images.library import get_image, image_ids


@dataclass
class Queue:
    """A snapshot, so that an image keeps its place when approving it takes it out of the filter."""

    wanted: ImageFilter | None = None
    ids: list[int] = field(default_factory=list)

    def reload(self, wanted: ImageFilter) -> None:
        self.wanted, self.ids = wanted, image_ids(workspace(), wanted)

    def position(self, image_id: int) -> int | None:
        return self.ids.index(image_id) if image_id in self.ids else None

    def neighbour(self, image_id: int, direction: int) -> Image | None:
        """An image outside the queue comes before its first."""
        position = self.position(image_id)
        start = -1 if position is None else position
        if start == len(self.ids) - 1:
            known = set(self.ids)
            self.ids += [added for added in image_ids(workspace(), self.wanted) if added not in known]
        for index in range(start + direction, len(self.ids) if direction > 0 else -1, direction):
            with suppress(MissingError):
                return get_image(workspace(), self.ids[index])
        return None
