"""How an image's pixels relate to microns, and to its mask's grid."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from epith_core.errors import InputError
from epith_core.geometry import Size

SLIDE_PIXELS = 100_000_000
ASSUMED_MICRONS_PER_PIXEL = 1.0
FINEST_MICRONS_PER_PIXEL, COARSEST_MICRONS_PER_PIXEL = 0.02, 16.0
MAGNIFICATIONS = (2.5, 4.0, 5.0, 10.0, 20.0, 40.0, 60.0, 100.0)
FINEST_ESTIMATE, COARSEST_ESTIMATE = 0.2, 5.0
DOUBTFUL_RATIO = 2.0
"""A stated scale this many times larger or smaller than the estimate is doubted."""
SCALE_COLUMNS = ("working_microns_per_pixel", "scale_origin")


class ScaleOrigin(StrEnum):
    TYPED = "typed"
    METADATA = "metadata"
    ESTIMATED = "estimated"
    ASSUMED = "assumed"
    """Nobody gave a scale and there is no estimate, so ×10 is taken."""
    UNRECORDED = "unrecorded"
    """Stored by a release that did not note where a scale came from."""


@dataclass(frozen=True)
class Scale:
    """What is known of the size of an image's pixels. Microns beat a magnification, which beats an estimate."""

    microns_per_pixel: float | None = None
    magnification: float | None = None
    stated_by: ScaleOrigin = ScaleOrigin.TYPED
    """Who gave the microns, or the magnification if there are none."""
    estimated_microns_per_pixel: float | None = None

    def __post_init__(self) -> None:
        if self.magnification is not None and not self.magnification > 0:
            raise InputError(f"A magnification must be above zero, not {self.magnification:g}.")
        if not FINEST_MICRONS_PER_PIXEL <= self.working_microns_per_pixel <= COARSEST_MICRONS_PER_PIXEL:
            raise InputError(
                f"A scale of {self.working_microns_per_pixel:g} µm per pixel is outside what Epith takes "
                f"({FINEST_MICRONS_PER_PIXEL:g} to {COARSEST_MICRONS_PER_PIXEL:g}). ×10 is about 1, and ×40 about 0.25."
            )

    def overridden_by(self, typed: Scale | None) -> Scale:
        """Typed microns beat a file's own, which beat any magnification."""
        if typed is None or not typed.is_stated:
            return self
        return replace(
            self,
            microns_per_pixel=typed.microns_per_pixel or self.microns_per_pixel,
            magnification=typed.magnification or self.magnification,
            stated_by=self.stated_by if self.is_calibrated and not typed.is_calibrated else typed.stated_by,
        )

    @property
    def is_stated(self) -> bool:
        """Whether a person or the file gave microns or a magnification."""
        return self.microns_per_pixel is not None or self.magnification is not None

    @property
    def origin(self) -> ScaleOrigin:
        """Where `working_microns_per_pixel` comes from."""
        if self.is_stated:
            return ScaleOrigin(self.stated_by)
        return ScaleOrigin.ASSUMED if self.estimated_microns_per_pixel is None else ScaleOrigin.ESTIMATED

    @property
    def is_doubtful(self) -> bool:
        """Whether the stated scale is far from the estimate."""
        if self.estimated_microns_per_pixel is None:
            return False
        stated, estimated = (
            min(max(microns, FINEST_ESTIMATE), COARSEST_ESTIMATE)
            for microns in (self.working_microns_per_pixel, self.estimated_microns_per_pixel)
        )
        return max(stated / estimated, estimated / stated) >= DOUBTFUL_RATIO

    @property
    def is_calibrated(self) -> bool:
        """Whether the microns are known. If not, lengths and areas are reported in pixels."""
        return self.microns_per_pixel is not None

    @property
    def working_microns_per_pixel(self) -> float:
        """What inference and clean-up go by."""
        if self.microns_per_pixel is not None:
            return self.microns_per_pixel
        if self.magnification is not None:
            return 10 / self.magnification
        return self.estimated_microns_per_pixel or ASSUMED_MICRONS_PER_PIXEL


def nearest_magnification(microns_per_pixel: float) -> float:
    return min(MAGNIFICATIONS, key=lambda power: abs(math.log(power * microns_per_pixel / 10)))


def describe_scale(scale: Scale) -> str:
    """The scale in words, such as "0.5 µm/px", "×20" or "about ×40, estimated"."""
    if scale.microns_per_pixel is not None:
        return f"{scale.microns_per_pixel:.3g} µm/px"
    if scale.magnification is not None:
        return f"×{scale.magnification:g}"
    power = f"×{nearest_magnification(scale.working_microns_per_pixel):g}"
    return f"about {power}, estimated" if scale.origin == ScaleOrigin.ESTIMATED else f"{power} assumed"


def scale_doubt(scale: Scale) -> str | None:
    """A sentence for the user, if the stated scale is far from the estimate."""
    if scale.estimated_microns_per_pixel is None or not scale.is_doubtful:
        return None
    whose = "The file's scale" if scale.origin == ScaleOrigin.METADATA else "The scale given"
    looks = scale.estimated_microns_per_pixel
    return (
        f"{whose} is {describe_scale(scale)}, but the tissue looks like about "
        f"×{nearest_magnification(looks):g} ({looks:g} µm/px)."
    )


def scale_cells(scale: Scale) -> tuple[float, str]:
    """The values of `SCALE_COLUMNS` in a CSV."""
    return scale.working_microns_per_pixel, scale.origin.value


def is_slide(size: Size) -> bool:
    return size.area > SLIDE_PIXELS


def mask_downsample(size: Size, scale: Scale) -> int:
    """Image pixels to a mask pixel's side: 1 for a picture, about a micron's worth for a slide."""
    return max(1, round(1 / scale.working_microns_per_pixel)) if is_slide(size) else 1
