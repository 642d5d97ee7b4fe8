"""A training step on a processor in float32, with and without Winograd's convolutions."""

from contextlib import nullcontext
from functools import partial

import torch

from benchmarks.machine import best_seconds, describe
from epith_core.inference.device import PLAIN_CPU
from epith_core.networks.model_file import build_network
from epith_core.networks.network import Network
from epith_core.training.convolution import quick_convolutions
from epith_core.training.recipes import RECIPES


def step(network: Network, pixels: torch.Tensor, quick: bool) -> None:
    with quick_convolutions(PLAIN_CPU) if quick else nullcontext():
        logits = network.training_logits(pixels)
    logits.square().mean().backward()


def main() -> None:
    print(describe())
    for name in ("compact", "unet-64-paper"):
        recipe = RECIPES[name]
        network = build_network(recipe.card(name)).to(memory_format=torch.channels_last)
        pixels = torch.randn(recipe.batch_size, recipe.crop_px, recipe.crop_px, 3).permute(0, 3, 1, 2)
        plain, quick = best_seconds({str(on): partial(step, network, pixels, on) for on in (False, True)}, 3).values()
        print(f"{name}: {plain:.2f} s plain, {quick:.2f} s by Winograd's method, {plain / quick:.2f} times as fast")


if __name__ == "__main__":
    main()
