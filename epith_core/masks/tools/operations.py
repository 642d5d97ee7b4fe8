"""The patch values that tools write."""

from epith_core.masks.chunkwise import combine
from epith_core.masks.mask import EPITHELIUM, IGNORED, PAINTED, UNREVIEWED, operation
from epith_core.masks.raster import Raster

ADD = operation(set_=EPITHELIUM | PAINTED)
ERASE = operation(clear=EPITHELIUM, set_=PAINTED)
IGNORE = operation(set_=IGNORED)
STOP_IGNORING = operation(clear=IGNORED)
MARK_REVIEWED = operation(clear=UNREVIEWED)
MARK_UNREVIEWED = operation(set_=UNREVIEWED)


def patch_where(selection: Raster, value: int) -> Raster:
    """The patch that applies `value` wherever a 0/1 raster is 1."""
    return combine(lambda selected: selected * value, selection)
