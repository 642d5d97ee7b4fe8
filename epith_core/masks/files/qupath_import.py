"""Reads GeoJSON as QuPath writes it, from version 0.2 on."""

from collections.abc import Iterator
from typing import Any

from epith_core.masks.files.classes import UNCLASSIFIED
from epith_core.masks.files.drawing import POINTS_AND_LINES, Drawing, Frame
from epith_core.masks.files.shapes import area_within

_DETECTIONS = {"detection", "cell", "tile", "PathDetectionObject", "PathCellObject", "PathTileObject"}


def read_geojson(document: Any, name: str) -> Drawing:
    drawing, features = Drawing(name, Frame.SCANNED_AREA), list(_features(document))
    if isinstance(document, dict) and "epith" in document:
        drawing.complete = bool(document["epith"]["complete"])
    # Cells found inside an annotation are not outlines of tissue, unless there is nothing else.
    annotations = [feature for feature in features if not _is_detection(feature)] or features
    if len(annotations) < len(features):
        drawing.passed_over["cells and other detections"] = len(features) - len(annotations)
    for feature in annotations:
        _add(drawing, _class_of(feature.get("properties") or {}), feature["geometry"])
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
