"""The scale of an image file: what it states, and what its tissue looks like."""

from collections import Counter
from dataclasses import replace

from epith_core.images.source import ImageSource
from epith_core.scale import COARSEST_ESTIMATE, DOUBTFUL_RATIO, FINEST_ESTIMATE, Scale, ScaleOrigin

SPOT_CHECK_INTERVAL = 20
FINEST_SENSOR_PITCH = 1.2
"""In microns. A resolution tag that is finer cannot be that of a microscope camera's sensor."""


def stated_scale(source: ImageSource, typed: Scale | None = None) -> Scale:
    """The typed scale over the file's own. A bare resolution tag is dropped if the tissue looks much finer."""
    own = Scale(source.microns_per_pixel, source.magnification, ScaleOrigin.METADATA)
    is_suspect = source.scale_is_bare and (source.microns_per_pixel or 0) >= FINEST_SENSOR_PITCH
    if is_suspect and not (typed and typed.is_calibrated):
        unstated = with_estimate(replace(own, microns_per_pixel=None), source)
        looks = unstated.estimated_microns_per_pixel
        own = unstated if looks and own.working_microns_per_pixel >= looks * DOUBTFUL_RATIO else own
    return own.overridden_by(typed)


def dropped_tag_notice(name: str, source: ImageSource, scale: Scale) -> str | None:
    if source.microns_per_pixel is None or scale.is_calibrated:
        return None
    return (
        f"{name} is tagged {source.microns_per_pixel:.3g} µm/px, but its tissue looks much finer, so the tag is taken "
        "for the camera sensor's and is not used. If it is right, give it with --mpp."
    )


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
