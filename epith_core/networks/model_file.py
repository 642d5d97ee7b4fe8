"""A model is one safetensors file: half-precision weights, with the card as JSON in the header."""

import os
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from epith_core.errors import InputError, StorageError
from epith_core.networks.card import ModelCard, content_hash, read_card
from epith_core.networks.compact import Compact
from epith_core.networks.epithnet import EpithNet
from epith_core.networks.network import Network
from epith_core.networks.unet import BreastUNet, UNet64

_PATCH_SIDES = {"epithnet-16": (16,), "epithnet-32": (32,), "epithnet-64": (64,), "epithnet-mc": (64, 32, 16)}


@dataclass(frozen=True)
class Model:
    network: Network
    card: ModelCard
    content_hash: str


def build_network(card: ModelCard) -> Network:
    """The card's network, untrained. An EpithNet's weights fit it at any stride and with either evaluation."""
    channels, lone_patches = 3 * len(card.colour_spaces), card.evaluation == "patches"
    match card.architecture:
        case "compact":
            return Compact(channels)
        case "unet-64":
            return UNet64(channels, lone_patches=lone_patches)
        case "breast-unet":
            return BreastUNet(channels)
    return EpithNet(_PATCH_SIDES[card.architecture], channels, card.output_stride, lone_patches=lone_patches)


def load_model(path: Path) -> Model:
    """On the CPU, in float32, ready to evaluate."""
    card = read_card(path)
    network, weights = build_network(card), load_file(path)
    if _layout(weights) != _layout(_halved(network)):
        raise InputError(f"{path.name} does not hold the weights of the {card.architecture} network that it names.")
    if not _is_sound(weights):
        raise InputError(f"{path.name} is damaged: some of its weights are not valid numbers.")
    network.load_state_dict(weights)
    return Model(network.eval().requires_grad_(False), card, content_hash(path))


def save_model(network: Network, card: ModelCard, path: Path) -> None:
    weights = _halved(network)
    if not _is_sound(weights):
        raise InputError(f"{card.name} was not saved: its training diverged. Try a lower learning rate.")
    write_tensors(weights, card.to_metadata(), path)


def write_tensors(tensors: dict[str, Tensor], metadata: dict[str, str], path: Path) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(save({name: each.detach().cpu().contiguous() for name, each in tensors.items()}, metadata))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise StorageError(f"{path.name} could not be written: {error.strerror}.") from error


def _halved(network: Network) -> dict[str, Tensor]:
    # Batch norm's statistics are few, and can be too large or too small for half precision.
    return {
        name: each.half() if each.is_floating_point() and ".running_" not in name else each
        for name, each in network.state_dict().items()
    }


def _layout(weights: dict[str, Tensor]) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (each.shape, each.dtype) for name, each in weights.items()}


def _is_sound(weights: dict[str, Tensor]) -> bool:
    variances = (each for name, each in weights.items() if name.endswith("running_var"))
    return all(each.isfinite().all() for each in weights.values()) and all((each >= 0).all() for each in variances)
