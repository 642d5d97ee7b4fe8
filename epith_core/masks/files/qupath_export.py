"""Writes a mask as GeoJSON annotations that QuPath opens."""

import json
from collections.abc import Iterator

import numpy as np
import shapely

from epith_core.masks.chunkwise import combine
from epith_core.masks.files.classes import EPITHELIUM_CLASS, IGNORED_CLASS, REVIEWED_CLASS
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.mask import IGNORED, UNREVIEWED
from epith_core.masks.outlines import to_polygons
from epith_core.masks.raster import Raster


def geojson_bytes(mask: Raster, grid: MaskGrid, *, with_reviewed: bool = False) -> Iterator[bytes]:
    """The file, piece by piece: an annotation for each object and ignored area and, if asked, each reviewed region."""
    layers = [
        (EPITHELIUM_CLASS, (0, 180, 80), mask),
        (IGNORED_CLASS, (180, 180, 180), combine(lambda pixels: pixels & IGNORED > 0, mask)),
    ]
    if with_reviewed:
        layers.append((REVIEWED_CLASS, (0, 0, 180), combine(lambda pixels: pixels & UNREVIEWED == 0, mask)))
    yield b'{"type":"FeatureCollection","features":['
    separator = b"\n"
    for name, colour, layer in layers:
        properties = {"objectType": "annotation", "classification": {"name": name, "color": colour}}
        for polygon in to_polygons(layer):
            rings = [
                (shapely.get_coordinates(ring).astype(np.int64) * grid.downsample - grid.bounds_origin).tolist()
                for ring in shapely.get_rings(polygon)
            ]
            geometry = {"type": "Polygon", "coordinates": rings}
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            yield separator + json.dumps(feature, separators=(",", ":")).encode()
            separator = b",\n"
    yield b"\n]}\n"
