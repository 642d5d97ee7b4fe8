"""What a model file says about itself. Reading it needs no torch."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from safetensors import SafetensorError, safe_open

from epith_core.errors import InputError
from epith_core.masks.settings import OutlineSettings
from epith_core.networks.architectures import ARCHITECTURES
from epith_core.scale import Scale

FORMAT_VERSION = 2
COLOUR_SPACES = ("rgb", "lab", "hsv", "ycrcb")
NORMALISATIONS = ("centred", "unit", "brightest")
CENTRE, SPREAD = 160.0, 64.0
"""The "centred" normalisation is (value - CENTRE) / SPREAD. On 8-bit values that is exact in bfloat16."""


@dataclass(frozen=True)
class Score:
    """One figure, such as the mean Jaccard, on a named set of images."""

    data: str
    metric: str
    value: float
    image_count: int


@dataclass(frozen=True)
class ModelCard:
    name: str
    architecture: str
    microns_per_pixel: float
    output_stride: int = 4
    evaluation: str = "dense"
    """With "patches", each patch is run alone: an EpithNet's sliding window, or UNet-64's abutting tiles."""
    colour_spaces: tuple[str, ...] = ("rgb",)
    normalisation: str = "centred"
    tells_kinds: bool = False
    """Whether the network has a second output, which tells squamous epithelium from glandular."""
    screened: bool = False
    """Whether it skips windows in which the default model sees no chance of epithelium. Retraining ends that."""
    outline: OutlineSettings = field(default_factory=OutlineSettings)
    recipe: str = ""
    seed: int = 0
    steps: int = 0
    parent: str | None = None
    case_marks: tuple[str, ...] = ()
    """For each case that this model or an ancestor learned from, a mark that only its workspace can recognise."""
    image_marks: tuple[str, ...] = ()
    """The `image_mark` of each image that they learned from."""
    truth_versions: tuple[int, ...] = ()
    description: str = ""
    scores: tuple[Score, ...] = ()

    def __post_init__(self) -> None:
        Scale(self.microns_per_pixel)
        _require("architecture", self.architecture, tuple(ARCHITECTURES))
        architecture = ARCHITECTURES[self.architecture]
        _require("output stride", self.output_stride, architecture.output_strides)
        _require("evaluation", self.evaluation, architecture.evaluations)
        if self.tells_kinds and not architecture.can_tell_kinds:
            raise InputError(f"The {self.architecture} network cannot tell squamous epithelium from glandular.")
        _require("normalisation", self.normalisation, NORMALISATIONS)
        for space in self.colour_spaces or ("",):
            _require("colour space", space, COLOUR_SPACES)
        if len(set(self.colour_spaces)) < len(self.colour_spaces):
            raise InputError("A colour space is named twice.")
        lengths = (self.outline.min_object_um2, self.outline.max_hole_um2, self.outline.dilate_um)
        if not all(0 <= length <= most for length, most in zip(lengths, (1e9, 1e9, 100), strict=True)):
            raise InputError("The clean-up settings are out of range.")

    @property
    def channels(self) -> int:
        return 3 * len(self.colour_spaces)

    @property
    def outputs(self) -> int:
        return 1 + self.tells_kinds

    def to_metadata(self) -> dict[str, str]:
        """The header of a safetensors file. It has one key, as several would be written in a random order."""
        return {"epith": json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, allow_nan=False)}


def read_card(path: Path) -> ModelCard:
    try:
        values = _stored_values(path)
        if values.pop("format_version") > FORMAT_VERSION:
            raise InputError("It was made by a newer version of Epith. Update Epith to use it.")
        msgspec.convert(values.pop("trained_cases", ()), list[str])
        if hashes := msgspec.convert(values.pop("trained_images", ()), list[str]):
            values["image_marks"] = sorted(map(image_mark, hashes))
        card = msgspec.convert(values, ModelCard)
        # msgspec passes over a field that a dataclass lacks, and a misspelt setting would then take its default.
        scores = zip(values.get("scores", ()), card.scores, strict=True)
        for stored, parsed in ((values, card), (values.get("outline", {}), card.outline), *scores):
            if unknown := stored.keys() - vars(parsed).keys():
                raise KeyError(unknown)
    except OSError as error:
        raise InputError(f"{path.name} is missing or cannot be read.") from error
    except SafetensorError as error:
        raise InputError(f"{path.name} is not a whole safetensors file. Export the model from Epith again.") from error
    except (KeyError, TypeError, AttributeError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"{path.name} has no valid model card. Epith takes only models that it exported.") from error
    except InputError as error:
        raise InputError(f"{path.name} cannot be used. {error}") from error
    return card


def named_cases(path: Path) -> list[str] | None:
    """The cases that an older card lists by name, which `read_card` leaves out. None for a card that has marks."""
    read_card(path)
    names: list[str] | None = _stored_values(path).get("trained_cases")
    return names


def image_mark(image_hash: str) -> str:
    """Recognises an image in any workspace that has its file, and tells nothing to anyone else."""
    return hashlib.sha256(f"learned from {image_hash}".encode()).hexdigest()[:32]


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stored_values(path: Path) -> Any:
    with safe_open(path, "numpy") as file:
        return msgspec.json.decode((file.metadata() or {})["epith"])


def _require(what: str, value: object, allowed: tuple[object, ...]) -> None:
    if value not in allowed:
        raise InputError(f"The {what} must be one of {', '.join(map(str, allowed))}, not {value!r:.40}.")
