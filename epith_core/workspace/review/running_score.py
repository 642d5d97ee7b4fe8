"""The prediction against a draft that keeps changing."""

from dataclasses import dataclass

import numpy as np

from epith_core.masks.metrics import Confusion, confusion
from epith_core.masks.raster import ChunkKey, Raster


@dataclass
class RunningScore:
    """Remembers its last count, so that a stroke on a slide costs only the chunks that it changed."""

    _last: tuple[Raster, Raster, Confusion] | None = None

    def count(self, predicted: Raster, mask: Raster) -> Confusion:
        if self._last is None or self._last[0] is not predicted:
            counts = confusion(predicted, mask)
        else:
            _, earlier, counts = self._last
            keys = {key for key in {*earlier.chunks, *mask.chunks} if earlier.chunks.get(key) != mask.chunks.get(key)}
            now, then = (confusion(_only(predicted, keys), _only(truth, keys)) for truth in (mask, earlier))
            counts = Confusion(*(np.array(counts) + now - then).tolist())
        self._last = predicted, mask, counts
        return counts


def _only(raster: Raster, keys: set[ChunkKey]) -> Raster:
    return Raster(raster.size, raster.fill, {key: raster.chunks[key] for key in keys if key in raster.chunks})
