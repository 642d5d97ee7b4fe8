"""Trains the shipped models: `python -m epith_core.training.ship [NAME...]`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from epith_core.networks.card import ModelCard, Score
from epith_core.networks.model_file import Model, build_network, load_model, save_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.curve import Budget, CurvePoint
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.loop import Run, train_model
from epith_core.training.public_data import CREDITS, training_samples
from epith_core.training.recipes import RECIPES
from epith_core.training.scoring import confusion_on, values_of

STEPS = {"compact": 2101, "epithnet-64": 2000, "epithnet-mc": 700}
"""What the shipped files had time for. None of them had converged."""


def widened(single: Model) -> Model:
    """An EpithNet-mc that starts out as this EpithNet-64: the joint layers pass its widest branch on."""
    card = replace(single.card, architecture="epithnet-mc")
    torch.manual_seed(0)
    network = build_network(card)
    network.load_state_dict(single.network.state_dict(), strict=False)
    for layer in network.get_submodule("joint").modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = 0.05 * layer.weight.data + nn.init.dirac_(torch.empty_like(layer.weight))
    return Model(network, card, single.content_hash)


def described(model: Model) -> ModelCard:
    """Its card, with the credits and its scores on the squamous test split."""
    results = [confusion_on(each, model) for each in read_folder(data_folder() / "squamous" / "test").values()]
    values = {metric: values_of(metric, results) for metric in ("jaccard", "dice")}
    scores = (Score("squamous test pictures", name, fmean(each), len(each)) for name, each in values.items())
    return replace(model.card, description=CREDITS, scores=tuple(scores))


def _report(curve: Sequence[CurvePoint]) -> None:
    print(f"step {curve[-1].step}, {curve[-1].seconds:.0f} s, loss {curve[-1].training_loss:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SHIPPED_MODELS), help="epithnet-mc starts from epithnet-64")
    parser.add_argument("--out", type=Path, default=SHIPPED_MODELS[DEFAULT_MODEL].parent)
    parser.add_argument("--minutes", type=float, help="for each model, in place of its usual number of steps")
    arguments = parser.parse_args()
    samples, paths = training_samples(), {name: arguments.out / path.name for name, path in SHIPPED_MODELS.items()}
    for name in arguments.names:
        budget = Budget(60 * arguments.minutes) if arguments.minutes else Budget(steps=STEPS[name])
        recipe, parent = RECIPES[name], None
        if name == "epithnet-mc":
            parent = widened(load_model(paths["epithnet-64"]))
            recipe = replace(recipe, learning_rate=5e-4, rate_factors=(("branches.0.convs", 0), *recipe.rate_factors))
        checkpoint = paths[name].with_suffix(".checkpoint")
        run = Run(samples, recipe, budget, checkpoint=checkpoint)
        network, card = train_model(name, run, parent, on_curve=_report)
        save_model(network, described(Model(network, card, "")), paths[name])
        checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
