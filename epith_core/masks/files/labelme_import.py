"""Reads labelme's JSON. labelme shows a picture upright."""

import base64
import io
from typing import Any

import numpy as np
import shapely
from PIL import Image

from epith_core.geometry import Size
from epith_core.masks.files.classes import UNCLASSIFIED
from epith_core.masks.files.drawing import Drawing, Frame
from epith_core.masks.files.shapes import area_of_pixels, area_within, ellipse, rectangle


def read_labelme(document: dict[str, Any], name: str) -> Drawing:
    sides = document.get("imageWidth"), document.get("imageHeight")
    size = Size(int(document["imageWidth"]), int(document["imageHeight"])) if all(sides) else None
    drawing = Drawing(name, Frame.UPRIGHT, image_name=str(document.get("imagePath") or ""), drawn_on=size)
    for shape in document["shapes"]:
        drawing.add(str(shape.get("label") or UNCLASSIFIED).strip(), _area(shape))
    return drawing


def _area(shape: dict[str, Any]) -> shapely.Geometry:
    points = np.array(shape["points"], np.float64)
    match shape.get("shape_type") or "polygon":
        case "rectangle" if len(points) == 2:
            return rectangle(points)
        case "polygon" | "rectangle" | "oriented_rectangle":
            return area_within([points])
        case "circle":
            radius = np.linalg.norm(points[1] - points[0])
            return ellipse([points[0] - radius, points[0] + radius])
        case "mask":
            with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as picture:
                return area_of_pixels(np.asarray(picture.convert("L")) > 0, points[0].astype(int))
        case "point" | "points" | "line" | "linestrip":
            return shapely.Polygon()
        case unknown:
            raise ValueError(f"labelme has no shape {unknown}")
