"""What a user asks of an export."""

from dataclasses import dataclass, field
from enum import StrEnum

from epith_core.errors import InputError
from epith_core.scale import Scale
from epith_core.store.images import ImageFilter


class Format(StrEnum):
    AUTO = "auto"
    """PNG for a picture, GeoJSON for a slide."""
    PNG = "png"
    LABELS = "labels"
    GEOJSON = "geojson"
    OVERLAY = "overlay"
    NNUNET = "nnunet"
    TILES = "tiles"
    SEGMENTS = "segments"


class Source(StrEnum):
    TRUTH = "truth"
    PREDICTION = "prediction"
    BOTH = "both"
    """For crops: the truth where there is one, and else the prediction."""


CROP_FORMATS = (Format.TILES, Format.SEGMENTS)
SMALLEST_TILE_PX, LARGEST_TILE_PX = 16, 4096


SOURCES = {
    **dict.fromkeys([Format.AUTO, Format.PNG, Format.LABELS, Format.GEOJSON], (Source.TRUTH, Source.PREDICTION)),
    **dict.fromkeys([Format.OVERLAY, *CROP_FORMATS], (Source.BOTH, Source.TRUTH, Source.PREDICTION)),
    Format.NNUNET: (Source.TRUTH,),
}
"""What each format can hold, the usual one first."""


@dataclass(frozen=True)
class ExportRequest:
    format: Format
    source: Source
    wanted: ImageFilter = field(default_factory=ImageFilter)
    model: str | None = None
    """The model whose predictions are exported; by default the current one."""
    microns_per_pixel: float | None = None
    """Of a training set or of crops; by default, the median of the images'."""
    tile_px: int = 256
    least_epithelium_share: float = 0.5
    """Of a tile."""

    def __post_init__(self) -> None:
        Scale(self.microns_per_pixel)
        if not SMALLEST_TILE_PX <= self.tile_px <= LARGEST_TILE_PX:
            raise InputError(f"A tile's side must be {SMALLEST_TILE_PX} to {LARGEST_TILE_PX} px, not {self.tile_px}.")
        if not 0 < self.least_epithelium_share <= 1:
            raise InputError(
                f"The least share of epithelium must be above 0 and at most 1, not {self.least_epithelium_share:g}."
            )
        if self.source not in SOURCES[self.format]:
            raise InputError(f"The format {self.format} holds {' or '.join(SOURCES[self.format])}, not {self.source}.")
