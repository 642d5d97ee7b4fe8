"""The HEIC pictures of phones. The decoder turns them upright itself."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pi_heif

from epith_core.geometry import Size
from epith_core.images.levels import SequentialLevel
from epith_core.images.pyramid import Pyramid
from epith_core.images.refusals import check_size
from epith_core.images.rgb import Encoding, Pixels


def open_heif(path: Path, name: str) -> Pyramid:
    def bands() -> Iterator[Pixels]:
        yield Encoding().to_rgb(np.atleast_3d(np.asarray(pi_heif.open_heif(path))))

    size = Size(*pi_heif.open_heif(path).size)
    check_size(size)
    return Pyramid(name, [SequentialLevel(size, 1, bands)])
