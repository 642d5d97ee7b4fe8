"""Reads the XML annotations of ASAP and of Aperio ImageScope."""

from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
import shapely
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse
from numpy.typing import NDArray

from epith_core.errors import InputError
from epith_core.limits import MAX_NESTING
from epith_core.masks.files.classes import UNCLASSIFIED
from epith_core.masks.files.drawing import POINTS_AND_LINES, Drawing, area_within, without_smaller

_ASAP_AREAS = {"polygon", "spline", "rectangle"}
_FREEHAND, _RECTANGLE, _ELLIPSE = "0", "1", "2"
_ELLIPSE_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


def read_xml(path: Path) -> Drawing:
    root = _parse(path)
    reader = {"ASAP_Annotations": _read_asap, "Annotations": _read_imagescope}.get(root.tag)
    if reader is None:
        raise InputError(f"{path.name} is XML, but not annotations from ASAP or ImageScope.")
    drawing = Drawing(path.name, from_bounds=False)
    try:
        reader(root, drawing)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path.name} has a point whose place or order is missing, or is not a number.") from error
    return drawing


def _parse(path: Path) -> Element:
    depth = 0
    try:
        with path.open("rb") as file:
            events = iterparse(file, ("start", "end"))
            for event, _ in events:
                depth += 1 if event == "start" else -1
                if depth > MAX_NESTING:
                    raise InputError(
                        f"{path.name} is nested more than {MAX_NESTING} levels deep, which no outline needs."
                    )
    except DefusedXmlException as error:
        raise InputError(f"{path.name} declares XML entities, which Epith never expands. Save it again.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path.name} is not valid XML ({error}). Save the annotations again.") from error
    root: Element = events.root
    return root


def _read_asap(root: Element, drawing: Drawing) -> None:
    for annotation in root.iter("Annotation"):
        if annotation.get("Type", "polygon").casefold() not in _ASAP_AREAS:
            drawing.passed_over[POINTS_AND_LINES] += 1
            continue
        points = _points(sorted(annotation.iter("Coordinate"), key=lambda point: int(point.get("Order", 0))))
        group = annotation.get("PartOfGroup", "").strip()
        drawing.add(UNCLASSIFIED if group in ("", "None") else group, area_within([points]))


def _read_imagescope(root: Element, drawing: Drawing) -> None:
    layers = root.findall("Annotation")
    if not layers and len(root):
        raise InputError(f"{drawing.name} is XML, but not annotations from ASAP or ImageScope.")
    for layer in layers:
        positive: list[shapely.Geometry] = []
        negative: list[shapely.Geometry] = []
        labels = []
        for region in layer.iter("Region"):
            shape = _region_shape(region.get("Type", _FREEHAND), _points(region.iter("Vertex")))
            if region.get("NegativeROA") == "1":
                negative.append(shape)
            else:
                positive.append(shape)
                labels.append(_region_label(region))
        # Some labs keep a class to a layer; others label the regions within one.
        name, labels_differ = layer.get("Name", "").strip(), len(set(labels)) > 1
        for label, shape in zip(labels, without_smaller(positive, negative), strict=True):
            parts = [name, label] if labels_differ or not name else [name]
            drawing.add(": ".join(filter(None, parts)) or f"Layer {layer.get('Id', '1')}", shape)


def _region_label(region: Element) -> str:
    texts = [region.get("Text", ""), *(attribute.get("Value", "") for attribute in region.iter("Attribute"))]
    return next(filter(None, map(str.strip, texts)), "")


def _region_shape(kind: str, points: NDArray[np.float64]) -> shapely.Geometry:
    if kind not in (_FREEHAND, _RECTANGLE, _ELLIPSE):
        return shapely.Polygon()
    if kind != _FREEHAND and len(points) == 2:  # Opposite corners of the shape's box.
        centre, radii = points.mean(axis=0), np.abs(points[1] - points[0]) / 2
        circle = np.stack([np.cos(_ELLIPSE_ANGLES), np.sin(_ELLIPSE_ANGLES)], axis=1)
        points = centre + radii * (circle if kind == _ELLIPSE else [(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return area_within([points])


def _points(elements: Iterable[Element]) -> NDArray[np.float64]:
    # Both programs write a decimal comma where the computer's language has one.
    return np.array([[float(point.attrib[axis].replace(",", ".")) for axis in "XY"] for point in elements])
