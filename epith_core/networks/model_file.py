"""Between model files and torch networks."""

import hashlib
import pkgutil
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from epith_core.atomic import replacing
from epith_core.errors import InputError
from epith_core.networks.architectures import ARCHITECTURES
from epith_core.networks.card import ModelCard
from epith_core.networks.model import Model, misfit, read_model
from epith_core.networks.network import Network


def build_network(card: ModelCard) -> Network:
    """The card's network, untrained."""
    network: Network = pkgutil.resolve_name(ARCHITECTURES[card.architecture].builder)(card)
    return network


def load_model(path: Path) -> Model:
    """With its weights checked."""
    model = read_model(path)
    _ = model.network
    return model


def model_of(network: Network, card: ModelCard) -> Model:
    """What saving the network and loading it again would give."""
    weights = {name: each.contiguous() for name, each in stored_weights(network).items()}
    content_hash = hashlib.sha256(save(weights, card.to_metadata())).hexdigest()
    return Model(card, {name: each.numpy() for name, each in weights.items()}, content_hash, card.name)


def network_of(model: Model) -> Network:
    network, weights = build_network(model.card), {name: torch.tensor(each) for name, each in model.weights.items()}
    if _layout(weights) != _layout(stored_weights(network)):
        raise misfit(model.file_name, model.card)
    if not _is_sound(weights):
        raise InputError(f"{model.file_name} is damaged: some of its weights are not valid numbers.")
    network.load_state_dict(weights)
    return network.eval().requires_grad_(False)


def save_model(network: Network, card: ModelCard, path: Path) -> None:
    weights = stored_weights(network)
    if not _is_sound(weights):
        raise InputError(f"{card.name} was not saved: its training diverged. Try a lower learning rate.")
    write_tensors(weights, card.to_metadata(), path)


def write_tensors(tensors: dict[str, Tensor], metadata: dict[str, str] | None, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_bytes(save({name: each.detach().cpu().contiguous() for name, each in tensors.items()}, metadata))


def stored_weights(network: Network) -> dict[str, Tensor]:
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
