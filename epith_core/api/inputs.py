"""Arrays and PIL images, as the pictures and masks that the rest of Epith takes."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from epith_core.errors import InputError
from epith_core.images.pyramid import ArrayImage, Pyramid
from epith_core.images.reader import open_image
from epith_core.images.rgb import WHITE, Encoding, Pixels, bright_level
from epith_core.masks.raster import Raster

ImageLike = str | PathLike[str] | NDArray[Any] | Image.Image
HeldImage = Path | Pixels
"""A file is opened afresh for each use, so that nothing has to be closed."""


def held(image: ImageLike) -> HeldImage:
    if isinstance(image, str | PathLike):
        return Path(image).expanduser().absolute()
    if isinstance(image, Image.Image) and not image.mode.startswith(("I", "F")):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    samples = np.asarray(image)
    samples = samples[..., None] if samples.ndim == 2 else samples
    if samples.ndim != 3 or samples.shape[2] > 4 or not samples.size or samples.dtype.kind not in "uif":
        raise InputError(
            f"An image must be numbers in rows × columns × RGB, not {samples.dtype} of the shape {samples.shape}."
        )
    return np.array(Encoding(WHITE if samples.dtype == np.uint8 else bright_level(samples)).to_rgb(samples), order="C")


def opened(image: HeldImage) -> Pyramid:
    return open_image(image) if isinstance(image, Path) else ArrayImage(image)


def mask_from_pixels(mask: NDArray[Any] | Image.Image) -> Raster:
    values = np.asarray(mask.convert("RGB") if isinstance(mask, Image.Image) and len(mask.getbands()) > 1 else mask)
    if values.ndim == 3 and values.shape[2] in (1, 3):
        values = values.max(axis=2)
    if values.ndim != 2 or not values.size or values.dtype.kind not in "buif":
        raise InputError(f"A mask must be rows × columns, not {values.dtype} of the shape {values.shape}.")
    marked = values != 0
    if not (values[marked] == max(1, values.max())).all():
        raise InputError(
            "A mask must hold 0 and one other value. Say which is epithelium, as in `mask == 2` or `probability > 0.5`."
        )
    return Raster.from_array(marked)
