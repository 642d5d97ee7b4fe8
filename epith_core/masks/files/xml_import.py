"""Reads the XML annotations of ASAP, Aperio ImageScope and CVAT."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely
from shapely import affinity

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.files.classes import NOT_EPITHELIUM, UNCLASSIFIED
from epith_core.masks.files.drawing import POINTS_AND_LINES, Drawing, Frame
from epith_core.masks.files.shapes import (
    Points,
    area_of_pixels,
    area_within,
    ellipse,
    pixels_of_runs,
    rectangle,
    without_smaller,
)
from epith_core.masks.files.strokes import outlines_of
from epith_core.masks.files.xml_tree import Node, read_tree
from epith_core.masks.label_names import parse_label

_ASAP_AREAS = {"polygon", "spline", "rectangle"}
_FREEHAND, _RECTANGLE, _ELLIPSE = "0", "1", "2"


def read_xml(path: Path) -> list[Drawing]:
    root = read_tree(path)
    try:
        if root.tag == "ASAP_Annotations":
            return [_read_asap(root, path.name)]
        if root.tag == "Annotations" and len(root.all("Annotation")) == len(root.children):
            return [_read_imagescope(root, path.name)]
        if root.tag == "annotations" and root.all("image"):
            return [_read_cvat(image, path.name) for image in root.all("image")]
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path.name} has a shape whose place or size is missing, or is not a number.") from error
    raise InputError(f"{path.name} is XML, but not annotations from ASAP, ImageScope or CVAT for images.")


def _read_asap(root: Node, name: str) -> Drawing:
    drawing = Drawing(name, Frame.STORED)
    for annotation in root.all("Annotation"):
        if annotation.get("Type", "polygon").casefold() not in _ASAP_AREAS:
            drawing.passed_over[POINTS_AND_LINES] += 1
            continue
        group = annotation.get("PartOfGroup")
        drawing.add(UNCLASSIFIED if group in ("", "None") else group, area_within([annotation.points]))
    return drawing


def _read_imagescope(root: Node, name: str) -> Drawing:
    drawing = Drawing(name, Frame.STORED)
    for layer in root.children:
        regions = layer.all("Region")
        positive = list(_areas([each for each in regions if each.get("NegativeROA") != "1"], drawing))
        negative = [shape for _, shape in _areas([each for each in regions if each.get("NegativeROA") == "1"], drawing)]
        labels = [label for label, _ in positive]
        # Some labs keep a class to a layer; others label the regions within one.
        layer_name, labels_differ = layer.get("Name"), len(set(labels)) > 1
        for label, shape in zip(labels, without_smaller([shape for _, shape in positive], negative), strict=True):
            parts = [layer_name, label] if labels_differ or not layer_name else [layer_name]
            if parse_label(label) and layer_name.casefold() not in NOT_EPITHELIUM:
                parts = [label]
            drawing.add(": ".join(filter(None, parts)) or f"Layer {layer.get('Id', '1')}", shape)
    return drawing


def _areas(regions: list[Node], drawing: Drawing) -> Iterator[tuple[str, shapely.Geometry]]:
    """Each area with its label. Lines are counted in the drawing."""
    strokes: dict[str, list[Points]] = defaultdict(list)
    for region in regions:
        kind, points = region.get("Type", _FREEHAND), region.points
        if kind not in (_FREEHAND, _RECTANGLE, _ELLIPSE) or len(points) < 2:
            drawing.passed_over[POINTS_AND_LINES] += 1
        elif kind == _FREEHAND:
            strokes[_region_label(region)].append(points)
        else:
            from_corners = ellipse if kind == _ELLIPSE else rectangle
            yield _region_label(region), from_corners(points) if len(points) == 2 else area_within([points])
    # Often only one stroke of an outline is labelled.
    labels = [label for label, group in strokes.items() for _ in group]
    outlines, lines = outlines_of([stroke for group in strokes.values() for stroke in group])
    if lines:
        drawing.passed_over[POINTS_AND_LINES] += lines
    for numbers, points in outlines:
        yield max(labels[number] for number in numbers), area_within([points])


def _region_label(region: Node) -> str:
    return next(filter(None, [region.get("Text"), *(each.get("Value") for each in region.all("Attribute"))]), "")


def _read_cvat(image: Node, name: str) -> Drawing:
    size = Size(int(image.get("width")), int(image.get("height")))
    drawing = Drawing(f"{name} ({image.get('name')})", Frame.BY_SIZE, image_name=image.get("name"), drawn_on=size)
    for shape in image.children:
        if shape.tag != "tag":
            drawing.add(shape.get("label") or UNCLASSIFIED, _cvat_area(shape))
    return drawing


def _cvat_area(shape: Node) -> shapely.Geometry:
    def numbers(*names: str) -> Points:
        return np.array([float(shape.get(name)) for name in names])

    match shape.tag:
        case "polygon":
            return area_within([np.array(shape.get("points").replace(";", ",").split(","), float).reshape(-1, 2)])
        case "mask":
            size = Size(int(shape.get("width")), int(shape.get("height")))
            pixels = pixels_of_runs(list(map(int, shape.get("rle").split(","))), size)
            return area_of_pixels(pixels.reshape(size.box.shape), numbers("left", "top"))
        case "box":
            area = rectangle(numbers("xtl", "ytl", "xbr", "ybr"))
        case "ellipse":
            area = ellipse([numbers("cx", "cy") - numbers("rx", "ry"), numbers("cx", "cy") + numbers("rx", "ry")])
        case _:
            return shapely.Polygon()
    return area if area.is_empty else affinity.rotate(area, float(shape.get("rotation", "0")))
