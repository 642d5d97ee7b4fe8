"""The settings that turn a probability map into a mask, and the presets."""

from dataclasses import dataclass

from epith_core.errors import InputError


@dataclass(frozen=True)
class OutlineSettings:
    """Lengths and areas go by the image's working scale. The steps run in the order of the fields."""

    threshold: float = 0.5
    min_object_um2: float = 200.0
    max_hole_um2: float = 200.0
    largest_only: bool = False
    dilate_um: float = 0.0
    bezier: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise InputError(f"The threshold must lie between 0 and 1, not {self.threshold:g}.")


PRESETS = {
    "default": OutlineSettings(),
    "none": OutlineSettings(min_object_um2=0, max_hole_um2=0),
    "epithnet": OutlineSettings(min_object_um2=0, max_hole_um2=0, largest_only=True, bezier=True),
    "breast-unet": OutlineSettings(min_object_um2=300, max_hole_um2=0, dilate_um=2),
}
