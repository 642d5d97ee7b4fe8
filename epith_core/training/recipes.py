"""Recipes are data for the one training loop. Reading them needs no torch."""

from dataclasses import asdict, dataclass, field, replace

from epith_core.errors import InputError
from epith_core.masks.settings import PRESETS, OutlineSettings
from epith_core.networks.architectures import ARCHITECTURES, RateFactors
from epith_core.networks.card import ModelCard

LOSSES = ("bce-dice", "bce", "l1", "l2", "log-cosh", "border-bce")
OPTIMISERS = ("adamw", "muon", "adadelta")
SCHEDULES = ("warm-decay", "constant", "halving")
FINE_TUNE = "fine-tune"
FEW_IMAGES = 20


@dataclass(frozen=True)
class Augmentation:
    rotation_degrees: float = 0
    shear_degrees: float = 0
    flips: bool = False
    sharp: bool = False
    """Take the nearest pixel. Interpolation softens a turned crop, and a network used to that misreads real images."""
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
    marked_share: float = 0
    """The share of crops with ink on them, and the share with burnt-in bars, arrows or letters."""
    other_stain_share: float = 0
    """The share of crops whose eosin is replaced by another dye, most often the brown of immunostains."""
    cleared_share: float = 0
    """The share of crops with a patch of pale cytoplasm, as glycogen leaves it."""
    crowded_share: float = 0
    """The share of crops with several times as many nuclei, as in dysplasia."""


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
    rate_factors: RateFactors = ()
    """The learning rate of the weights whose names start so, as a multiple of the rest's; 0 freezes them."""
    averaged_share: float = 0
    """The result is a moving average of the weights over about this last share of the steps."""
    pretrained: bool = False
    """Start from the architecture's public weights, if it has any."""
    tells_kinds: bool = False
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
    """If set, 15% of the images are set aside, and training ends once their loss has not fallen for this long."""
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
            self.tells_kinds,
            outline=self.outline,
            recipe=self.name,
        )


_ONE_LAB = Augmentation(
    360, flips=True, zoom=0.15, stretch=0.1, colour=0.4, degraded_share=0.1, pasted_share=0.1, glass_share=0.02
)
_FEW_IMAGES = replace(_ONE_LAB, zoom=0.3, stretch=0.2, colour=0.8)
_ANY_LAB = replace(
    _ONE_LAB,
    zoom=0.3,
    colour=0.8,
    degraded_share=0.2,
    pasted_share=0.2,
    marked_share=0.1,
    other_stain_share=0.08,
    cleared_share=0.2,
    crowded_share=0.2,
)
_DENSE_RECIPES = {
    name: Recipe(
        name,
        name,
        architecture.microns_per_pixel,
        augmentation=_ANY_LAB,
        weight_decay=0.05,
        averaged_share=0.1,
        pretrained=True,
        output_stride=min(architecture.output_strides, key=lambda stride: abs(stride - 4)),
        **asdict(architecture.training),
    )
    for name, architecture in ARCHITECTURES.items()
    if architecture.training
}


def _paper_epithnet(architecture: str, patch_px: int) -> Recipe:
    return Recipe(
        f"{architecture}-paper",
        architecture,
        microns_per_pixel=1.0,
        crop_px=patch_px,
        batch_size=32,
        learning_rate=1.0,
        augmentation=Augmentation(rotation_degrees=90, shear_degrees=10, sharp=True),
        loss="l1",
        optimiser="adadelta",
        schedule="constant",
        dropout=0.2,
        averaged_share=0.2,
        normalisation="brightest",
        evaluation="patches",
        training_stride=16,
        target_window_px=patch_px,
        grid_px=16,
        images_per_grade=10,
        max_epochs=300,
        patience_epochs=3,
        outline=PRESETS["epithnet"],
    )


_UNET_64 = replace(
    _paper_epithnet("epithnet-64", 64),
    name="unet-64-paper",
    architecture="unet-64",
    batch_size=4,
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
    "breast-unet-slim",
    microns_per_pixel=2.0,
    crop_px=320,
    batch_size=4,
    learning_rate=1e-3,
    augmentation=Augmentation(rotation_degrees=360, flips=True, sharp=True),
    schedule="halving",
    averaged_share=0.1,
    normalisation="unit",
    output_stride=1,
    training_stride=1,
    target_window_px=1,
    min_darkness=0.08,
    outline=PRESETS["breast-unet"],
)

_PAPER_RECIPES = {
    recipe.architecture: recipe
    for recipe in (
        *(_paper_epithnet(f"epithnet-{side}", side) for side in (16, 32, 64)),
        _paper_epithnet("epithnet-mc", 64),
        _UNET_64,
        _BREAST_UNET,
        replace(_BREAST_UNET, name="breast-unet-wide-paper", architecture="breast-unet"),
    )
}
RECIPES = {recipe.name: recipe for recipe in (*_DENSE_RECIPES.values(), *_PAPER_RECIPES.values())}


def fine_tune_recipe(parent: ModelCard, image_count: int) -> Recipe:
    """The default way to improve a model: it keeps the parent's network, input and clean-up."""
    architecture = ARCHITECTURES[parent.architecture]
    if parent.evaluation == "dense" and architecture.training:
        few = architecture.fine_tuning_on_few if image_count < FEW_IMAGES else None
        pace = few or architecture.fine_tuning or architecture.training
        base = replace(RECIPES[parent.architecture], augmentation=_FEW_IMAGES if few else _ONE_LAB, **asdict(pace))
    else:
        base = _PAPER_RECIPES[parent.architecture]
    return replace(
        base,
        name=FINE_TUNE,
        pretrained=False,
        tells_kinds=parent.tells_kinds,
        microns_per_pixel=parent.microns_per_pixel,
        colour_spaces=parent.colour_spaces,
        normalisation=parent.normalisation,
        output_stride=parent.output_stride,
        outline=parent.outline,
    )
