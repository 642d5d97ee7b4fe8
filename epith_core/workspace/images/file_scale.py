"""The scale of an image file: what it states, and what its tissue looks like."""

from collections import Counter
from dataclasses import replace

from epith_core.images.source import ImageSource
from epith_core.scale import COARSEST_ESTIMATE, FINEST_ESTIMATE, Scale, ScaleOrigin

SPOT_CHECK_INTERVAL = 20


def stated_scale(source: ImageSource, typed: Scale | None = None) -> Scale:
    return Scale(source.microns_per_pixel, source.magnification, ScaleOrigin.METADATA).overridden_by(typed)


def with_estimate(scale: Scale, source: ImageSource) -> Scale:
    """The scale with an estimate from the tissue added, unless there is too little tissue to tell."""
    if scale.estimated_microns_per_pixel is not None:
        return scale
    from epith_core.inference.magnification import estimate_microns_per_pixel

    estimate = estimate_microns_per_pixel(source, scale.working_microns_per_pixel if scale.is_stated else None)
    if estimate is None:
        return scale
    # A blurred picture can give a wild estimate, and further digits would differ between processors.
    estimate = min(max(estimate, FINEST_ESTIMATE / 2), COARSEST_ESTIMATE * 2)
    return replace(scale, estimated_microns_per_pixel=float(f"{estimate:.2g}"))


class SpotChecks:
    """Compares a batch's stated scales with the tissue at little cost.

    Of the images that state the same scale, each is checked until one agrees, and then one in twenty.
    """

    def __init__(self) -> None:
        self._to_skip = Counter[float]()

    def checked(self, scale: Scale, source: ImageSource) -> Scale:
        stated = scale.working_microns_per_pixel
        if self._to_skip[stated]:
            self._to_skip[stated] -= 1
            return scale
        scale = with_estimate(scale, source)
        if scale.estimated_microns_per_pixel is not None and not scale.is_doubtful:
            self._to_skip[stated] = SPOT_CHECK_INTERVAL - 1
        return scale
