"""The files that stand for one mask."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from epith_core.atomic import replacing
from epith_core.geometry import Size
from epith_core.masks.chunkwise import has_flags
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.png import label_png_bytes, png_bytes
from epith_core.masks.mask import UNKNOWN, UNREVIEWED
from epith_core.masks.raster import Raster
from epith_core.scale import is_slide

MaskFormat = Literal["png", "labels", "geojson"]
IGNORE_FOLDER, UNREVIEWED_FOLDER = "ignore", "unreviewed"


class OutputFile(NamedTuple):
    name: str
    """Relative to the export's folder, with forward slashes."""
    content: Iterable[bytes]

    def save_in(self, folder: Path) -> Path:
        """The file appears whole or not at all."""
        with replacing(folder / self.name) as partial, partial.open("wb") as file:
            file.writelines(self.content)
        return folder / self.name


def unknown_area_files(stem: str) -> dict[str, int]:
    """The names of the PNGs that may go with a PNG truth, and the flags that each shows."""
    return {f"{IGNORE_FOLDER}/{stem}_mask.png": UNKNOWN, f"{UNREVIEWED_FOLDER}/{stem}_mask.png": UNREVIEWED}


def mask_name(stem: str, image_size: Size, mask_format: MaskFormat | None) -> str:
    is_geojson = mask_format == "geojson" or (mask_format is None and is_slide(image_size))
    return f"{stem}.geojson" if is_geojson else f"{stem}_mask.png"


def mask_files(
    stem: str, mask: Raster, grid: MaskGrid, mask_format: MaskFormat | None = None, *, truth: bool = False
) -> Iterator[OutputFile]:
    """By default a PNG for a picture and GeoJSON for a slide. A `truth` first says which areas are unknown."""
    name = mask_name(stem, grid.image_size, mask_format)
    if name.endswith(".geojson"):
        from epith_core.masks.files.qupath_export import geojson_bytes  # It loads shapely.

        with_reviewed = truth and (is_slide(grid.image_size) or has_flags(mask, UNREVIEWED))
        yield OutputFile(name, geojson_bytes(mask, grid, with_reviewed=with_reviewed))
        return
    for area_name, flags in unknown_area_files(stem).items():
        if truth and has_flags(mask, flags):
            yield OutputFile(area_name, png_bytes(mask, flags))
    yield OutputFile(name, label_png_bytes(mask) if mask_format == "labels" else png_bytes(mask))
