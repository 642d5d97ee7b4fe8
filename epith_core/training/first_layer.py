"""The starting weights of a network whose input is not centred."""

import torch
from torch import nn

from epith_core.networks.card import SPREAD, ModelCard
from epith_core.networks.colour import network_input

TYPICAL_TISSUE_RGB = (204, 158, 194)


@torch.no_grad()
def centre_first_layer(network: nn.Module, card: ModelCard) -> None:
    """Make it respond to how a pixel differs from typical tissue, as strongly as it would to centred input.

    Divided by 255, all tissue looks nearly alike to random weights, and a deep network then learns only a constant.
    """
    typical = network_input(torch.tensor(TYPICAL_TISSUE_RGB).view(1, 3, 1, 1), card).flatten()
    for layer in network.modules():
        # A layer with no bias is followed by batch norm, which does the same.
        if isinstance(layer, nn.Conv2d) and layer.in_channels == card.channels and layer.bias is not None:
            layer.weight.mul_(255 / SPREAD)
            layer.bias.copy_(-layer.weight.sum((2, 3)) @ typical)
