"""Batch norm folded into the convolution before it."""

import copy
from typing import cast

from torch import nn
from torch.nn.utils import fuse_conv_bn_eval


def folded[Module: nn.Module](module: Module) -> Module:
    """A module that evaluates to the same, and shares with the original only the layers that did not change."""
    if not isinstance(module, nn.Sequential):
        clone = copy.copy(module)
        clone._modules = {name: folded(child) for name, child in module.named_children()}
        return clone
    layers: list[nn.Module] = []
    for layer in module:
        if isinstance(layer, nn.BatchNorm2d) and layers and isinstance(layers[-1], nn.Conv2d):
            layers[-1] = fuse_conv_bn_eval(layers[-1], layer)
        else:
            layers.append(folded(layer))
    return cast(Module, nn.Sequential(*layers))
