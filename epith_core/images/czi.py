"""The CZI files of Zeiss's microscope cameras, which have axes that OpenSlide does not know."""

import threading
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from defusedxml import ElementTree
from numpy.typing import NDArray

from epith_core.geometry import Box, Size
from epith_core.images.levels import BlockLevel
from epith_core.images.pyramid import Pyramid
from epith_core.images.refusals import Unusable, check_size
from epith_core.images.rgb import WHITE, Encoding, Pixels, bright_level
from epith_core.images.scenes import Scene, largest

try:
    from pylibCZIrw.czi import CziReader
except ModuleNotFoundError as error:
    raise Unusable("is a camera's CZI file, which needs Python 3.13 or earlier. Export it as TIFF.") from error

_BLOCK = Size(2048, 2048)
_SURVEY_SIDE = 512


def czi_scenes(path: Path) -> list[Scene]:
    with closing(CziReader(str(path))) as file:
        return _scenes(file)


def open_czi(path: Path, name: str, scene: int | None) -> Pyramid:
    file = CziReader(str(path))
    try:
        return _pyramid(file, name, scene or largest(_scenes(file)).number)
    except BaseException:
        file.close()
        raise


def _places(file: CziReader) -> list[tuple[int | None, Any]]:
    """Each scene's index, which is None in a file without scenes, and its rectangle."""
    return sorted(file.scenes_bounding_rectangle_no_pyramid.items()) or [(None, file.total_bounding_rectangle)]


def _scenes(file: CziReader) -> list[Scene]:
    return [Scene(number, Size(place.w, place.h)) for number, (_, place) in enumerate(_places(file), 1)]


def _pyramid(file: CziReader, name: str, scene: int) -> Pyramid:
    (index, place), lock = _places(file)[scene - 1], threading.Lock()
    size, channels = Size(place.w, place.h), len(file.pixel_types)
    check_size(size)
    if channels > 1:
        raise Unusable(f"has {channels} channels, as fluorescence does. Export a brightfield image as RGB.")

    def samples(box: Box, zoom: float = 1) -> NDArray[Any]:
        region = place.x + box.left, place.y + box.top, *box.size
        with lock:
            return np.asarray(file.read(region, scene=index, zoom=zoom, background_pixel=(1, 1, 1)))[..., ::-1]

    @cache
    def encoding() -> Encoding:
        if file.pixel_types[0] in ("Bgr24", "Gray8"):
            return Encoding(WHITE)
        return Encoding(bright_level(samples(size.box, min(1, _SURVEY_SIDE / min(size)))))

    def decode(block: Box) -> Pixels:
        return encoding().to_rgb(samples(block))

    return Pyramid(name, [BlockLevel(size, 1, decode, _BLOCK)], _microns_per_pixel(file), release=file.close)


def _microns_per_pixel(file: CziReader) -> float | None:
    with suppress(ValueError, RuntimeError):
        metadata = ElementTree.fromstring(file.raw_metadata, forbid_dtd=True)
        return float(f"{float(metadata.findtext('''.//Scaling//Distance[@Id='X']/Value''', '')) * 1e6:.9g}")
    return None
