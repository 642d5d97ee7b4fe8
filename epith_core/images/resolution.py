"""The resolution tag of a picture file, which is as often a printer's or a camera sensor's as the tissue's."""

import math

MICRONS_PER_INCH = 25_400
_PRINT_DOTS_PER_INCH = (1600, 1800, 2000, 2400, 2880, 3000, 3200, 3600, 4000, 4800, 5760, 6400, 7200, 9600)
"""Lower ones, such as 72 and 300, are coarser than any scale that Epith takes."""


def unless_for_print(microns_per_pixel: float | None) -> float | None:
    if not microns_per_pixel:
        return None
    # The tolerance is for JPEG's whole dots to the centimetre.
    is_print = any(math.isclose(MICRONS_PER_INCH / microns_per_pixel, dpi, abs_tol=1.3) for dpi in _PRINT_DOTS_PER_INCH)
    return None if is_print else microns_per_pixel
