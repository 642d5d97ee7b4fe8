"""Recipes are data for the one training loop. Reading them needs no torch."""

from dataclasses import dataclass, field, replace

from epith_core.errors import InputError
from epith_core.masks.settings import PRESETS, OutlineSettings
from epith_core.networks.card import EPITHNETS, ModelCard

LOSSES = ("bce-dice", "l1", "l2", "log-cosh", "border-bce")
OPTIMISERS = ("adamw", "muon", "adadelta")
SCHEDULES = ("warm-decay", "constant", "halving")
FINE_TUNE = "fine-tune"
FEW_IMAGES = 20


@dataclass(frozen=True)
class Augmentation:
    rotation_degrees: float = 0
    shear_degrees: float = 0
    flips: bool = False
    zoom: float = 0
    """The standard deviation of the logarithm of the magnification."""
    stretch: float = 0
    """Likewise of the aspect ratio."""
    colour: float = 0
    """The strength of changes to stain, light and camera; 1 spans what different labs produce."""
    degraded_share: float = 0
    """The share of crops that are blurred or sharpened, and the share that are compressed as JPEG."""
    pasted_share: float = 0
    """The share of crops with a piece of another pasted in, so that far context cannot decide alone."""
    glass_share: float = 0
    """The share of crops replaced by bare glass of a random tint."""


@dataclass(frozen=True)
class Recipe:
    name: str
    architecture: str
    microns_per_pixel: float
    crop_px: int
    batch_size: int
    learning_rate: float
    augmentation: Augmentation
    loss: str = "bce-dice"
    optimiser: str = "adamw"
    schedule: str = "warm-decay"
    weight_decay: float = 0
    dropout: float = 0
    rate_factors: tuple[tuple[str, float], ...] = ()
    """The learning rate of the weights whose names start so, as a multiple of the rest's; 0 freezes them."""
    averaged_share: float = 0
    """The result is a moving average of the weights over about this last share of the steps."""
    imagenet_encoder: bool = False
    colour_spaces: tuple[str, ...] = ("rgb",)
    normalisation: str = "centred"
    evaluation: str = "dense"
    output_stride: int = 4
    training_stride: int = 4
    target_window_px: int = 4
    """Each output learns the epithelium's share of a square of this side around it."""
    grid_px: int = 0
    """If set, crops are centred on a grid of this stride, and an epoch has one crop for each of its points."""
    images_per_grade: int | None = None
    min_darkness: float = 0
    """Epithelium paler than this, from 0 (white) to 1 (black), counts as other."""
    max_epochs: int | None = None
    patience_epochs: int | None = None
    """If set, 15% of the cases are set aside, and training ends once their loss has not fallen for this long."""
    outline: OutlineSettings = field(default_factory=OutlineSettings)

    def __post_init__(self) -> None:
        for value, allowed in ((self.loss, LOSSES), (self.optimiser, OPTIMISERS), (self.schedule, SCHEDULES)):
            if value not in allowed:
                raise InputError(f"Choose one of {', '.join(allowed)}, not {value!r}.")
        if not (0 < self.learning_rate <= 10 and 1 <= self.batch_size <= 4096):
            raise InputError("The learning rate must be above 0 and at most 10, and the batch size from 1 to 4096.")
        self.card(self.name)

    def card(self, name: str) -> ModelCard:
        """The card of a model that this recipe has yet to train."""
        return ModelCard(
            name,
            self.architecture,
            self.microns_per_pixel,
            self.output_stride,
            self.evaluation,
            self.colour_spaces,
            self.normalisation,
            self.outline,
            recipe=self.name,
        )


_VARIED = Augmentation(
    360, flips=True, zoom=0.3, stretch=0.1, colour=0.8, degraded_share=0.2, pasted_share=0.2, glass_share=0.02
)
_ONE_LAB = replace(_VARIED, zoom=0.15, colour=0.4, degraded_share=0.1, pasted_share=0.1)
_FEW_IMAGES = replace(_ONE_LAB, zoom=0.3, stretch=0.2, colour=0.8)
_COMPACT = Recipe(
    "compact",
    "compact",
    microns_per_pixel=2.0,
    crop_px=128,
    batch_size=20,
    learning_rate=1e-3,
    augmentation=_VARIED,
    optimiser="muon",
    weight_decay=0.05,
    averaged_share=0.1,
    imagenet_encoder=True,
)


def _dense_epithnet(architecture: str) -> Recipe:
    return replace(
        _COMPACT,
        name=architecture,
        architecture=architecture,
        crop_px=160,
        batch_size=8,
        learning_rate=2e-3,
        augmentation=replace(_VARIED, zoom=0.2, colour=0.6),
        rate_factors=tuple((start, 0.25) for start in ("head", "joint", *(f"branches.{n}.dense" for n in range(3)))),
        imagenet_encoder=False,
        training_stride=8 if architecture in ("epithnet-16", "epithnet-32") else 16,
        target_window_px=8,
    )


def _paper_epithnet(architecture: str, patch_px: int) -> Recipe:
    return Recipe(
        f"{architecture}-paper",
        architecture,
        microns_per_pixel=1.0,
        crop_px=patch_px,
        batch_size=64,
        learning_rate=1.0,
        augmentation=Augmentation(rotation_degrees=90, shear_degrees=10),
        loss="l1",
        optimiser="adadelta",
        schedule="constant",
        dropout=0.2,
        normalisation="brightest",
        evaluation="patches",
        training_stride=16,
        target_window_px=patch_px,
        grid_px=16,
        images_per_grade=10,
        max_epochs=300,
        patience_epochs=10,
        outline=PRESETS["epithnet"],
    )


_UNET_64 = replace(
    _paper_epithnet("epithnet-64", 64),
    name="unet-64-paper",
    architecture="unet-64",
    batch_size=16,
    learning_rate=1e-4,
    loss="border-bce",
    optimiser="adamw",
    dropout=0,
    output_stride=1,
    training_stride=1,
    target_window_px=1,
)
_BREAST_UNET = Recipe(
    "breast-unet-paper",
    "breast-unet",
    microns_per_pixel=1.0,
    crop_px=320,
    batch_size=4,
    learning_rate=1e-3,
    augmentation=Augmentation(rotation_degrees=360, flips=True),
    schedule="halving",
    normalisation="unit",
    output_stride=1,
    training_stride=1,
    target_window_px=1,
    min_darkness=0.08,
    outline=PRESETS["breast-unet"],
)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        _COMPACT,
        *map(_dense_epithnet, EPITHNETS),
        *map(_paper_epithnet, EPITHNETS, (16, 32, 64, 64)),
        _UNET_64,
        _BREAST_UNET,
    )
}


def fine_tune_recipe(parent: ModelCard, image_count: int) -> Recipe:
    """The default way to improve a model: it keeps the parent's network, input and clean-up."""
    dense = parent.evaluation == "dense" and parent.architecture in RECIPES
    base = RECIPES[parent.architecture if dense else f"{parent.architecture}-paper"]
    if dense:
        base = replace(base, optimiser="adamw", batch_size=8, learning_rate=5e-4, augmentation=_ONE_LAB)
    if parent.architecture == "compact":
        # The first layers suit any lab already, and leaving them alone makes room for two fifths more steps.
        base = replace(base, rate_factors=(("stem", 0), ("stage4", 0)))
        if image_count < FEW_IMAGES:
            # They are soon learned by heart, so variety and context count for more than steps.
            base = replace(base, crop_px=192, batch_size=4, augmentation=_FEW_IMAGES)
    return replace(
        base,
        name=FINE_TUNE,
        imagenet_encoder=False,
        microns_per_pixel=parent.microns_per_pixel,
        colour_spaces=parent.colour_spaces,
        normalisation=parent.normalisation,
        output_stride=parent.output_stride,
        outline=parent.outline,
    )
