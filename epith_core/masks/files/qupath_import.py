"""Reads GeoJSON as QuPath writes it, from version 0.2 on."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from epith_core.errors import InputError
from epith_core.limits import MAX_NESTING
from epith_core.masks.files.classes import UNCLASSIFIED
from epith_core.masks.files.drawing import POINTS_AND_LINES, Drawing, area_within

_STRINGS = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_DETECTIONS = {"detection", "cell", "tile", "PathDetectionObject", "PathCellObject", "PathTileObject"}


def read_geojson(path: Path) -> Drawing:
    content = path.read_bytes()
    brackets = np.frombuffer(_STRINGS.sub(b"", content).translate(None, _NOT_BRACKETS), np.uint8)
    if np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0) > MAX_NESTING:
        raise InputError(f"{path.name} is nested more than {MAX_NESTING} levels deep, which no outline needs.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON in Unicode ({error}). Export it from QuPath again.") from error
    drawing = Drawing(path.name, from_bounds=True)
    try:
        features = list(_features(document))
        # Cells found inside an annotation are not outlines of tissue, unless there is nothing else.
        annotations = [feature for feature in features if not _is_detection(feature)] or features
        if len(annotations) < len(features):
            drawing.passed_over["cells and other detections"] = len(features) - len(annotations)
        for feature in annotations:
            _add(drawing, _class_of(feature.get("properties") or {}), feature["geometry"])
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path.name} does not hold GeoJSON outlines with numeric coordinates. "
            "In QuPath, use File › Export objects as GeoJSON."
        ) from error
    return drawing


def _features(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list) or node["type"] == "FeatureCollection":
        for child in node if isinstance(node, list) else node["features"]:
            yield from _features(child)
    elif node["type"] == "Feature":
        if node["geometry"] is not None:
            yield node
        yield from _features((node.get("properties") or {}).get("childObjects", []))
    else:
        yield {"geometry": node}


def _is_detection(feature: dict[str, Any]) -> bool:
    properties = feature.get("properties") or {}
    return (properties.get("objectType") or properties.get("object_type") or feature.get("id")) in _DETECTIONS


def _class_of(properties: dict[str, Any]) -> str:
    classification = properties.get("classification")
    if isinstance(classification, dict):
        classification = classification.get("name") or ": ".join(classification.get("names", []))
    # Many people name their annotations instead of classifying them.
    return str(classification or properties.get("name") or UNCLASSIFIED).strip()


def _add(drawing: Drawing, class_name: str, geometry: dict[str, Any]) -> None:
    match geometry["type"]:
        case "Polygon":
            drawing.add(class_name, area_within(geometry["coordinates"]))
        case "MultiPolygon":
            for rings in geometry["coordinates"]:
                drawing.add(class_name, area_within(rings))
        case "GeometryCollection":
            for part in geometry["geometries"]:
                _add(drawing, class_name, part)
        case "Point" | "MultiPoint" | "LineString" | "MultiLineString":
            drawing.passed_over[POINTS_AND_LINES] += 1
        case other:
            raise ValueError(f"{other} is not a kind of geometry")
