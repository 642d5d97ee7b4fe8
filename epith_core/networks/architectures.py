"""Every architecture that Epith knows, and how each is best trained. Reading this needs no torch."""

from dataclasses import dataclass, replace

RateFactors = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Pace:
    """The part of a recipe that depends on the network. `training.recipes.Recipe` explains each field."""

    crop_px: int
    batch_size: int
    learning_rate: float
    optimiser: str = "adamw"
    loss: str = "bce-dice"
    rate_factors: RateFactors = ()
    training_stride: int = 4
    target_window_px: int = 4


@dataclass(frozen=True)
class Architecture:
    builder: str
    """`module:name` of what takes a model card and returns the untrained `Network`."""
    output_strides: tuple[int, ...] = (4,)
    evaluations: tuple[str, ...] = ("dense",)
    can_tell_kinds: bool = False
    """Whether the network can have a second output, for squamous against glandular."""
    guides_teaching: bool = False
    """Whether Teach uses this network's own features. For any other, it uses the default model's."""
    microns_per_pixel: float = 2.0
    training: Pace | None = None
    """For a new model. Without one, the network has only its paper's recipe."""
    fine_tuning: Pace | None = None
    fine_tuning_on_few: Pace | None = None


def _epithnet(training_stride: int) -> Architecture:
    dense_layers = tuple((start, 0.25) for start in ("head", "joint", *(f"branches.{n}.dense" for n in range(3))))
    pace = Pace(160, 8, 2e-3, "muon", rate_factors=dense_layers, training_stride=training_stride, target_window_px=8)
    return Architecture(
        "epith_core.networks.epithnet:EpithNet",
        output_strides=(1, 2, 4, 8, 16),
        evaluations=("dense", "patches"),
        training=pace,
        fine_tuning=replace(pace, optimiser="adamw", learning_rate=5e-4),
    )


def _transformer_rates(frozen_blocks: int) -> RateFactors:
    """The new decoder learns quickly, and each pretrained block more slowly than the one after it."""
    blocks = ((f"blocks.{n}.", 0.88 ** (11 - n) * (n >= frozen_blocks)) for n in range(12))
    return (("embedding", 0), *blocks, ("decoder", 15))


# The first layers suit any lab already, and leaving them alone makes room for two fifths more steps.
_COMPACT_TUNING = Pace(128, 8, 5e-4, rate_factors=(("stem", 0), ("stage4", 0)))
# A processor takes only a few hundred steps, so they are far longer than a new model's.
_ACCURATE_TUNING = Pace(256, 4, 3e-4, rate_factors=_transformer_rates(6))

ARCHITECTURES = {
    "compact": Architecture(
        "epith_core.networks.compact:Compact",
        can_tell_kinds=True,
        guides_teaching=True,
        training=Pace(128, 20, 1e-3, "muon"),
        fine_tuning=_COMPACT_TUNING,
        # Few images are soon learned by heart, so context counts for more than steps.
        fine_tuning_on_few=replace(_COMPACT_TUNING, crop_px=192, batch_size=4),
    ),
    "accurate": Architecture(
        "epith_core.networks.accurate:Accurate",
        can_tell_kinds=True,
        microns_per_pixel=1.1,
        training=Pace(256, 4, 8e-5, loss="bce", rate_factors=_transformer_rates(3)),
        fine_tuning=_ACCURATE_TUNING,
        fine_tuning_on_few=replace(_ACCURATE_TUNING, batch_size=2, learning_rate=4e-4),
    ),
    "epithnet-16": _epithnet(8),
    "epithnet-32": _epithnet(8),
    "epithnet-64": _epithnet(16),
    "epithnet-mc": _epithnet(16),
    "unet-64": Architecture("epith_core.networks.unet:UNet64", (1,), ("dense", "patches")),
    "breast-unet": Architecture("epith_core.networks.unet:BreastUNet", (1,)),
    "breast-unet-slim": Architecture("epith_core.networks.unet:BreastUNet", (1,)),
}
