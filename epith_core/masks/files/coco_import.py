"""Reads COCO's JSON: the polygons and run lengths of many images in one file."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as run_lengths

from epith_core.geometry import Size
from epith_core.masks.files.classes import UNCLASSIFIED
from epith_core.masks.files.drawing import Drawing, Frame
from epith_core.masks.files.shapes import area_of_pixels, area_within, pixels_of_runs
from epith_core.scale import is_slide


def read_coco(document: dict[str, Any], name: str) -> list[Drawing]:
    classes = {category["id"]: str(category["name"]).strip() for category in document.get("categories", [])}
    drawings = {
        image["id"]: Drawing(
            f"{name} ({image['file_name']})",
            Frame.BY_SIZE,
            image_name=str(image["file_name"]),
            drawn_on=Size(int(image["width"]), int(image["height"])),
        )
        for image in document["images"]
    }
    if not drawings:
        raise ValueError("it lists no image")
    for annotation in document["annotations"]:
        drawing, outline = drawings[annotation["image_id"]], annotation.get("segmentation")
        class_name = classes.get(annotation.get("category_id"), UNCLASSIFIED)
        if not outline:
            drawing.passed_over["boxes without an outline"] += 1
        elif isinstance(outline, dict):
            drawing.add(class_name, area_of_pixels(_pixels(outline)))
        else:
            for polygon in outline:
                drawing.add(class_name, area_within([np.reshape(polygon, (-1, 2))]))
    return list(drawings.values())


def _pixels(encoded: dict[str, Any]) -> NDArray[np.bool_]:
    height, width = map(int, encoded["size"])
    size, counts = Size(width, height), encoded["counts"]
    if not isinstance(counts, str):
        return pixels_of_runs(counts, size).reshape(width, height).T  # COCO's runs go down the columns.
    if min(size) < 1 or is_slide(size) or not counts or not all("0" <= letter <= "o" for letter in counts):
        raise ValueError("the runs are not those of a picture")
    if counts[-1] >= "P":  # The decoder would read on past the end.
        raise ValueError("the last run is cut short")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of its own use of NumPy.
        pixels = run_lengths.decode({"size": [height, width], "counts": counts})
    # It leaves the pixels after the last run undefined.
    if run_lengths.encode(pixels)["counts"] != counts.encode():
        raise ValueError("the runs do not fill their picture")
    return np.asarray(pixels, np.bool_)
