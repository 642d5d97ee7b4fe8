"""The scale that a TIFF states, wherever its writer puts it."""

import re
from xml.etree.ElementTree import Element

import tifffile

MICRONS = {"nm": 1e-3, "µm": 1, "μm": 1, "um": 1, "micron": 1, "microns": 1, "\\u00B5m": 1, "mm": 1e3, "cm": 1e4}
MICRONS_BY_RESOLUTION_UNIT = {2: 25_400, 3: 1e4, 4: 1e3, 5: 1}


def stated_microns_per_pixel(file: tifffile.TiffFile, page: tifffile.TiffPage, ome: Element | None) -> float | None:
    """`ome` is the image's `Pixels` element."""
    if ome is not None and (stated := _number(ome.get("PhysicalSizeX", ""))):
        return stated * MICRONS.get(ome.get("PhysicalSizeXUnit", "µm"), 0)
    if stated := _aperio_field(page, "MPP"):
        return stated
    if "XResolution" not in page.tags or not page.resolution[0]:
        return None
    imagej_unit = (file.imagej_metadata or {}).get("unit", "")
    return (MICRONS.get(imagej_unit) or MICRONS_BY_RESOLUTION_UNIT.get(page.resolutionunit, 0)) / page.resolution[0]


def stated_magnification(page: tifffile.TiffPage) -> float | None:
    return _aperio_field(page, "AppMag")


def _aperio_field(page: tifffile.TiffPage, field: str) -> float | None:
    found = re.search(rf"\|\s*{field}\s*=\s*([^|]+)", page.description)
    return _number(found[1]) if found else None


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
