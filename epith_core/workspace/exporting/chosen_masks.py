"""The masks of an export's images. They are loaded many at a time, as a query costs more than a small mask."""

from collections.abc import Sequence
from functools import lru_cache

from epith_core.masks.raster import Raster
from epith_core.store.rasters import deleted_mask, load_rasters
from epith_core.workspace.exporting.selection import Chosen
from epith_core.workspace.home import Workspace

IMAGES_AT_ONCE = 32


class ChosenMasks:
    def __init__(self, workspace: Workspace, chosen: Sequence[Chosen]) -> None:
        self._workspace = workspace
        groups = [
            frozenset(filter(None, (id_ for each in chosen[start : start + IMAGES_AT_ONCE] for id_ in each.raster_ids)))
            for start in range(0, len(chosen), IMAGES_AT_ONCE)
        ]
        self._group_of = {id_: group for group in groups for id_ in group}
        self._loaded = lru_cache(2)(self._load)

    def of(self, chosen: Chosen) -> tuple[Raster | None, Raster | None]:
        """The prediction, then the truth, if the export wants them."""
        prediction, truth = (None if id_ is None else self._mask(id_) for id_ in chosen.raster_ids)
        return prediction, truth

    def _mask(self, raster_id: int) -> Raster:
        if (mask := self._loaded(self._group_of[raster_id]).get(raster_id)) is None:
            raise deleted_mask()
        return mask

    def _load(self, raster_ids: frozenset[int]) -> dict[int, Raster]:
        with self._workspace.database.read() as session:
            return load_rasters(session, list(raster_ids))
