"""Writes a mask as GeoJSON annotations that QuPath opens."""

import json
from collections.abc import Iterator

import numpy as np
import shapely

from epith_core.masks.chunkwise import combine, has_flags
from epith_core.masks.files.classes import EPITHELIUM_CLASS, IGNORED_CLASS, REVIEWED_CLASS
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.labelled import by_label
from epith_core.masks.labels import UNLABELLED_COLOUR
from epith_core.masks.mask import IGNORED, UNREVIEWED
from epith_core.masks.outlines import to_polygons
from epith_core.masks.raster import Raster


def geojson_bytes(mask: Raster, grid: MaskGrid, *, with_reviewed: bool = False) -> Iterator[bytes]:
    """The file, piece by piece: each area of one label, each ignored area and, if asked, each reviewed region."""
    layers = [
        *(
            (label or EPITHELIUM_CLASS, label.colour if label else UNLABELLED_COLOUR, part)
            for label, part in by_label(mask)
        ),
        (IGNORED_CLASS, (180, 180, 180), combine(lambda pixels: pixels & IGNORED > 0, mask)),
    ]
    if with_reviewed:
        layers.append((REVIEWED_CLASS, (0, 0, 180), combine(lambda pixels: pixels & UNREVIEWED == 0, mask)))
    complete = json.dumps(not has_flags(mask, UNREVIEWED))
    yield f'{{"type":"FeatureCollection","epith":{{"complete":{complete}}},"features":['.encode()
    separator = b"\n"
    for name, colour, layer in layers:
        properties = {"objectType": "annotation", "classification": {"name": name, "color": colour}}
        for polygon in to_polygons(layer):
            rings = [_as_qupath_counts(ring, grid) for ring in shapely.get_rings(polygon)]
            geometry = {"type": "Polygon", "coordinates": rings}
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            yield separator + json.dumps(feature, separators=(",", ":")).encode()
            separator = b",\n"
    yield b"\n]}\n"


def _as_qupath_counts(ring: shapely.LinearRing, grid: MaskGrid) -> list[list[int]]:
    """QuPath does not turn a picture by its EXIF tag, and counts from the corner of a slide's scanned area."""
    points = shapely.get_coordinates(ring).astype(np.int64) * grid.downsample - grid.bounds_origin
    stored: list[list[int]] = grid.orientation.stored_points(points, grid.image_size).tolist()
    return stored
