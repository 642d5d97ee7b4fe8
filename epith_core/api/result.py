"""What segmenting gives."""

import json
import warnings
from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from epith_core.api.inputs import HeldImage, ImageLike, held, mask_from_pixels, opened
from epith_core.errors import InputError
from epith_core.geometry import Box, Size
from epith_core.images.rgb import Pixels
from epith_core.masks.chunkwise import resampled
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.overlay import draw_outlines
from epith_core.masks.files.png import picture_png
from epith_core.masks.mask import is_epithelium
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.scale import SLIDE_PIXELS, Scale, describe_scale, is_slide, scale_doubt
from epith_core.workspace.images.file_scale import dropped_tag_notice, with_estimate
from epith_core.workspace.images.grids import scale_and_grid
from epith_core.workspace.segmenting import model_file, outline_source

if TYPE_CHECKING:
    import shapely

OVERLAY_SIDE_PX = 1000


class Region(NamedTuple):
    """Three arrays of the same rows and columns."""

    image: Pixels
    mask: NDArray[np.bool_]
    probability: NDArray[np.float32]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An image's epithelium. Places are in the image's own pixels, counted from its top left corner."""

    scale: Scale
    """`microns_per_pixel` is None unless it is calibrated; `working_microns_per_pixel` is what the model went by."""
    model: str
    source: HeldImage
    """The image's path, or its pixels."""
    grid: MaskGrid
    raster: Raster
    probability_map: ProbabilityMap

    @property
    def size(self) -> Size:
        """Width, then height."""
        return self.grid.image_size

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """True on epithelium, in the picture's size. For a slide, see `region`."""
        self._refuse_slide()
        return is_epithelium(self.raster.read())

    @cached_property
    def probability(self) -> NDArray[np.float32]:
        """From 0 to 1, before the threshold and clean-up, in the picture's size. For a slide, see `region`."""
        self._refuse_slide()
        return self._probability_in(self.size.box, 1)

    @cached_property
    def outlines(self) -> list[shapely.Polygon]:
        """A polygon, with its holes, for each piece of epithelium."""
        import shapely

        from epith_core.masks.outlines import to_polygons

        return list(shapely.transform(to_polygons(self.raster), lambda points: points * self.grid.downsample))

    @property
    def geojson(self) -> dict[str, Any]:
        """The outlines as QuPath reads them, and so counted from the corner of a slide's scanned area."""
        from epith_core.masks.files.qupath_export import geojson_bytes

        return dict(json.loads(b"".join(geojson_bytes(self.raster, self.grid))))

    def region(self, left: int, top: int, width: int, height: int, downsample: float = 1) -> Region:
        """That part of the image, made `downsample` times smaller. Beyond the image it is white glass."""
        if not (width > 0 and height > 0 and downsample > 0):
            raise InputError("A region's width, height and downsample must be above zero.")
        size, left, top = Size(width, height).reduced(downsample), int(left // downsample), int(top // downsample)
        if size.area > SLIDE_PIXELS:
            raise InputError(f"A region may have {SLIDE_PIXELS:,} pixels, not {size.area:,}. Raise its downsample.")
        box = Box(left, top, left + size.width, top + size.height)
        mask, probability = np.zeros(box.shape, np.bool_), np.zeros(box.shape, np.float32)
        if not (inside := box.intersect(self.size.reduced(downsample).box)).is_empty:
            mask[inside.slices_in(box)] = is_epithelium(
                resampled(self.raster, inside, downsample / self.grid.downsample)
            )
            probability[inside.slices_in(box)] = self._probability_in(inside, downsample)
        with opened(self.source) as image:
            return Region(image.read(box, downsample), mask, probability)

    def overlay(self, longest_side_px: int = OVERLAY_SIDE_PX) -> Image.Image:
        """The whole image with its outlines in green."""
        image, mask, _ = self.region(0, 0, *self.size, max(1, max(self.size) / longest_side_px))
        return Image.fromarray(draw_outlines(image, mask.view(np.uint8), None))

    def _repr_png_(self) -> bytes:
        return picture_png(np.asarray(self.overlay()))

    def __repr__(self) -> str:
        return f"<Result of {self.model}: {self.size.width} × {self.size.height} px, {describe_scale(self.scale)}>"

    def _probability_in(self, box: Box, downsample: float) -> NDArray[np.float32]:
        return np.divide(self.probability_map.read(box, downsample), 255, dtype=np.float32)

    def _refuse_slide(self) -> None:
        if is_slide(self.size):
            raise InputError("A slide is too large for one array. Use region(left, top, width, height), or outlines.")


MaskLike = Result | ImageLike


def segmented(
    image: ImageLike, microns_per_pixel: float | None, model: str | PathLike[str] | None = None, only: str | None = None
) -> Result:
    from epith_core.inference.predict import cached_model

    if only not in (None, "squamous"):
        raise InputError(f'`only` may be "squamous" or None, not {only!r}.')
    source, network = held(image), cached_model(model_file(None if model is None else fspath(model)))
    with opened(source) as pixels:
        scale, grid = scale_and_grid(pixels, Scale(microns_per_pixel))
        scale = with_estimate(scale, pixels)
        for doubt in filter(None, [scale_doubt(scale), dropped_tag_notice(pixels.name, pixels, scale)]):
            warnings.warn(doubt, stacklevel=3)
        outline = outline_source(pixels, network, grid, scale.working_microns_per_pixel, squamous_only=bool(only))
    return Result(scale, network.card.name, source, grid, outline.mask, outline.probability)


def raster_or_path(mask: MaskLike) -> Raster | Path:
    if isinstance(mask, Result):
        return mask.raster
    return Path(mask).expanduser() if isinstance(mask, str | PathLike) else mask_from_pixels(mask)
