"""What most of an image's readers have outlined. A consensus starts from it."""

from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from epith_core.masks.raster import Raster
from epith_core.masks.voting import majority_mask
from epith_core.store.rasters import load_raster
from epith_core.store.tables import Reading, Version
from epith_core.workspace.home import Workspace
from epith_core.workspace.readings.truth import BLANK, IMPORTED, Origin


@dataclass(frozen=True)
class Majority:
    raster_ids: tuple[int, ...]
    origin: Origin

    @property
    def revision(self) -> str:
        return "m" + ".".join(map(str, self.raster_ids))

    def mask(self, workspace: Workspace) -> Raster:
        """Shared between callers: do not change it."""
        return _voted(workspace, self.raster_ids)


def read_versions(session: Session, image_id: int) -> list[Version]:
    """Each reader's outline, by name."""
    query = select(Version).join(Reading, Reading.version_id == Version.id).where(Reading.image_id == image_id)
    return list(session.scalars(query.order_by(Version.author)))


def majority_of(session: Session, image_id: int) -> Majority | None:
    """If any of the readings began as a prediction, so does the majority, which would flatter that model."""
    versions = read_versions(session, image_id)
    origins = [Origin.of(version) for version in versions]
    unflattering = IMPORTED if set(origins) == {IMPORTED} else BLANK
    origin = next((each for each in origins if each.kind == "prediction"), unflattering)
    return Majority(tuple(version.raster_id for version in versions), origin) if versions else None


@lru_cache(maxsize=8)
def _voted(workspace: Workspace, raster_ids: tuple[int, ...]) -> Raster:
    with workspace.database.read() as session:
        masks = [load_raster(session, raster_id) for raster_id in raster_ids]
    return majority_mask(masks)
