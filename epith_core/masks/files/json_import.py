"""Reads a JSON file of outlines, and tells by its content which program wrote it."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from epith_core.errors import InputError
from epith_core.limits import MAX_NESTING
from epith_core.masks.files.coco_import import read_coco
from epith_core.masks.files.drawing import Drawing
from epith_core.masks.files.labelme_import import read_labelme
from epith_core.masks.files.qupath_import import read_geojson

_STRINGS = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def read_json(path: Path) -> list[Drawing]:
    document = _parse(path)
    keys = set(document) if isinstance(document, dict) else set()
    expected = "GeoJSON outlines with numeric coordinates. In QuPath, use File › Export objects as GeoJSON"
    try:
        if "shapes" in keys:
            expected = "labelme shapes with numeric coordinates. Save it again"
            return [read_labelme(document, path.name)]
        if {"images", "annotations"} <= keys:
            expected = "COCO polygons or run lengths that fit its own list of images. Export it again"
            return read_coco(document, path.name)
        return [read_geojson(document, path.name)]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, OSError) as error:
        raise InputError(f"{path.name} does not hold {expected}.") from error


def _parse(path: Path) -> Any:
    content = path.read_bytes()
    brackets = np.frombuffer(_STRINGS.sub(b"", content).translate(None, _NOT_BRACKETS), np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    if steps.cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise InputError(f"{path.name} is nested more than {MAX_NESTING} levels deep, which no outline needs.")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON in Unicode ({error}). Export it again.") from error
