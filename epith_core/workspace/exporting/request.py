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


class Source(StrEnum):
    TRUTH = "truth"
    PREDICTION = "prediction"
    BOTH = "both"


SOURCES = {
    **dict.fromkeys([Format.AUTO, Format.PNG, Format.LABELS, Format.GEOJSON], (Source.TRUTH, Source.PREDICTION)),
    Format.OVERLAY: (Source.BOTH, Source.TRUTH, Source.PREDICTION),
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
    """A training set's scale; by default, the median of its masks'."""

    def __post_init__(self) -> None:
        Scale(self.microns_per_pixel)
        if self.source not in SOURCES[self.format]:
            raise InputError(f"The format {self.format} holds {' or '.join(SOURCES[self.format])}, not {self.source}.")
