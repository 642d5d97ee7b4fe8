"""Measurements as rows of a table. Microns are given only for a calibrated image; pixels always are."""

import math
from collections.abc import Iterator, Sequence

from epith_core.grading.measurements import THIRDS, Piece, PieceStatus, Segment, Third

Cell = str | int | float | None

_PLACE = ("image", "piece", "segment", "status", "x_px", "y_px", "base_x_px", "base_y_px", "basal_side_from")
_LENGTHS = ("thickness", "least_thickness", "greatest_thickness", "length")
UNITLESS = (
    *("nuclear_share", "haematoxylin_share", "pale_share"),
    *("texture_contrast", "texture_homogeneity", "texture_entropy"),
)
_BY_THIRD = (
    *("nuclei_per_mm2", "nucleus_area_um2", "nuclear_spacing_um"),
    *("nuclei_per_megapixel", "nucleus_area_px2", "nuclear_spacing_px"),
    *UNITLESS,
)
COLUMNS = (
    *_PLACE,
    *(f"{length}_{unit}" for unit in ("um", "px") for length in _LENGTHS),
    *(f"{third}_{measure}" for third in THIRDS for measure in _BY_THIRD),
    "label",
)


def rows(image_name: str, pieces: Sequence[Piece], microns_per_pixel: float | None) -> Iterator[dict[str, Cell]]:
    """A row for each segment, and one for a piece that has none. Only a segment that counts has numbers."""
    scale = microns_per_pixel or math.nan
    for piece in pieces:
        if not piece.segments:
            yield _row(image_name, piece.number, None, piece.status, *piece.anchor)
        for segment in piece.segments:
            status = piece.status_of(segment)
            numbers = _numbers(piece, segment, scale) if status == PieceStatus.MEASURED else []
            yield _row(image_name, piece.number, segment.number, status, *segment.point_at(0.5), *numbers) | {
                "label": segment.label
            }


def _row(*cells: Cell) -> dict[str, Cell]:
    return dict.fromkeys(COLUMNS) | dict(zip(COLUMNS, map(_rounded, cells), strict=False))


def _rounded(cell: Cell) -> Cell:
    if isinstance(cell, float):
        return None if math.isnan(cell) else float(f"{cell:.5g}")
    return cell


def _numbers(piece: Piece, segment: Segment, microns_per_pixel: float) -> list[Cell]:
    lengths = [*segment.chords_px, segment.length_px]
    return [
        *segment.point_at(0),
        piece.basal_evidence,
        *(length * scale for scale in (microns_per_pixel, 1.0) for length in lengths),
        *(number for third in segment.thirds for number in _of_third(third, microns_per_pixel)),
    ]


def _of_third(third: Third, microns_per_pixel: float) -> list[float]:
    return [*third.sizes(microns_per_pixel), *third.sizes(1), *(getattr(third, name) for name in UNITLESS)]
