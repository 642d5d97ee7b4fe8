"""Reads ImageJ's selections: one `.roi` file, or the ROI Manager's zip archive of them."""

import logging
import re
from functools import reduce
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import shapely
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from epith_core.errors import InputError
from epith_core.limits import MAX_VERTICES
from epith_core.masks.files.classes import UNCLASSIFIED
from epith_core.masks.files.drawing import Drawing, Frame
from epith_core.masks.files.shapes import area_within, ellipse, rectangle
from epith_core.masks.label_names import parse_label

_NUMBERING = re.compile(r"^(F?[\d-]+|[\da-f]{8}(-[\da-f]+){4})$|-\d+$")
"""ImageJ names a selection by its place (0123-0456), and numbers a repeated name (gland-1). Scripts give a UUID."""
_BYTES_A_VERTEX = 12

logging.getLogger("roifile").setLevel(logging.CRITICAL)


def read_rois(path: Path) -> Drawing:
    drawing = Drawing(path.name, Frame.STORED)
    try:
        selections = list(map(ImagejRoi.frombytes, _selections(path)))
        names = {roi.name.strip() for roi in selections}
        for roi in selections:
            name = "" if roi.name == path.stem else _class_of(roi.name.strip(), names)
            drawing.add(name or UNCLASSIFIED, _area(roi))
    except InputError:
        raise
    except Exception as error:  # Given damaged bytes, the reader raises nearly every built-in kind.
        raise InputError(
            f"{path.name} is damaged, or holds a selection that Epith cannot read. In ImageJ, save it as a mask."
        ) from error
    return drawing


def _class_of(name: str, names: set[str]) -> str:
    """The number in CIN-1 or CIN2-3 is part of a label, unless it tells a selection from its namesake."""
    unnumbered = _NUMBERING.sub("", name)
    return name if parse_label(name) and unnumbered not in names else unnumbered


def _selections(path: Path) -> list[bytes]:
    if path.suffix.lower() != ".zip":
        return [path.read_bytes()]
    with ZipFile(path) as archive:
        members = [each for each in archive.infolist() if is_selection(each.filename)]
        if sum(member.file_size for member in members) > MAX_VERTICES * _BYTES_A_VERTEX:
            raise InputError(f"{path.name} has more than {MAX_VERTICES:,} vertices. Export fewer objects.")
        if not members:
            raise ValueError("it holds no selection")
        return [archive.read(member) for member in members]


def is_selection(member_name: str) -> bool:
    return member_name.lower().endswith(".roi") and not member_name.startswith("__MACOSX")


def _area(roi: ImagejRoi) -> shapely.Geometry:
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        return shapely.Polygon()
    if roi.multi_coordinates is not None:  # A composite selection: a ring inside another is a hole.
        rings = (area_within([ring]) for ring in roi.coordinates(multi=True))
        return reduce(shapely.symmetric_difference, rings, shapely.Polygon())
    if roi.roitype in (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED):
        return area_within([np.asarray(roi.coordinates())])
    box = [roi.left, roi.top, roi.right, roi.bottom]
    if roi.subpixelrect:
        box = [roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd]  # type: ignore[list-item]
    if roi.roitype == ROI_TYPE.RECT:
        return rectangle(box)
    return ellipse(box) if roi.roitype == ROI_TYPE.OVAL else shapely.Polygon()
