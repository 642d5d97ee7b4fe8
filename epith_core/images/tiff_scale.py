"""The scale that a TIFF states, wherever its writer puts it."""

import re
from xml.etree.ElementTree import Element

import tifffile

from epith_core.images.resolution import MICRONS_PER_INCH, unless_for_print

MICRONS = {
    **{"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "µm": 1, "μm": 1, "um": 1, "\\u00b5m": 1, "micron": 1},
    **{"mm": 1e3, "cm": 1e4, "dm": 1e5, "m": 1e6, "in": MICRONS_PER_INCH, "inch": MICRONS_PER_INCH},
    **{"nanometer": 1e-3, "micrometer": 1, "millimeter": 1e3, "centimeter": 1e4, "meter": 1e6},
}
MICRONS_BY_RESOLUTION_UNIT = {2: MICRONS_PER_INCH, 3: 1e4, 4: 1e3, 5: 1}


def calibrated_microns_per_pixel(file: tifffile.TiffFile, page: tifffile.TiffPage, ome: Element | None) -> float | None:
    """What microscopy software has recorded. `ome` is the image's `Pixels` element."""
    if ome is not None and (stated := _number(ome.get("PhysicalSizeX", ""))):
        return float(f"{stated * _microns_in(ome.get('PhysicalSizeXUnit', 'µm')):.12g}")
    if stated := _aperio_field(page, "MPP"):
        return stated
    unit = _microns_in(str((file.imagej_metadata or {}).get("unit", "")))
    # ImageJ keeps a print resolution as a calibration in inches or centimetres.
    return _per_pixel(page, unit) if unit < MICRONS["cm"] else None


def tagged_microns_per_pixel(page: tifffile.TiffPage) -> float | None:
    return unless_for_print(_per_pixel(page, MICRONS_BY_RESOLUTION_UNIT.get(page.resolutionunit, 0)))


def _per_pixel(page: tifffile.TiffPage, unit_microns: float) -> float | None:
    return (
        unit_microns / page.resolution[0]
        if unit_microns and "XResolution" in page.tags and page.resolution[0]
        else None
    )


def _microns_in(unit: str) -> float:
    return MICRONS.get(unit.strip().lower().replace("metre", "meter").removesuffix("s"), 0)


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
