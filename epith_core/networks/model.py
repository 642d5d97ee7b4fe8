"""A model is one safetensors file: half-precision weights, with the card as JSON in the header."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from epith_core.errors import InputError
from epith_core.networks.card import ModelCard, read_card

if TYPE_CHECKING:
    from epith_core.networks.network import Network

Weights = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Model:
    card: ModelCard
    weights: Weights
    content_hash: str
    file_name: str

    @cached_property
    def network(self) -> Network:
        """On the processor, in float32, ready to evaluate. This loads torch, and refuses weights that do not fit."""
        from epith_core.networks.model_file import network_of

        return network_of(self)


def read_model(path: Path) -> Model:
    """Needs no torch. The weights are checked when `network` is first used."""
    card, content = read_card(path), path.read_bytes()
    try:
        weights = load(content)
    except (SafetensorError, KeyError) as error:
        raise misfit(path.name, card) from error
    return Model(card, weights, hashlib.sha256(content).hexdigest(), path.name)


def misfit(file_name: str, card: ModelCard) -> InputError:
    return InputError(f"{file_name} does not hold the weights of the {card.architecture} network that it names.")
