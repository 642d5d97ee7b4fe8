"""Trains the shipped models: `python -m epith_core.training.ship [NAME...]`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch
from torch import nn

from epith_core.networks.card import EPITHNETS, ModelCard, Score
from epith_core.networks.model_file import Model, build_network, load_model, save_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.curve import Budget, CurvePoint
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.loop import Run, train_model
from epith_core.training.public_data import CREDITS, training_samples
from epith_core.training.recipes import RECIPES, Recipe
from epith_core.training.samples import Sample
from epith_core.training.scoring import confusion_on, values_of

STEPS = {"compact": 2101, "epithnet-64": 1673, "epithnet-mc": 514}
"""What the shipped files had time for. None of them had converged."""
GLASS_STEPS = 200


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


def weaned_off_glass(model: Model, samples: Sequence[Sample]) -> Model:
    """A briefly trained EpithNet goes by colour, and marks tinted glass until it has seen much more of it."""
    recipe = _continuing(model.card.name)
    recipe = replace(recipe, augmentation=replace(recipe.augmentation, glass_share=0.2))
    network, card = train_model(model.card.name, Run(samples, recipe, Budget(steps=GLASS_STEPS), seed=1), model)
    return Model(network, replace(model.card, steps=model.card.steps + card.steps), "")


def described(model: Model) -> ModelCard:
    """Its card, with the credits and its scores on the squamous test split."""
    results = [confusion_on(each, model) for each in read_folder(data_folder() / "squamous" / "test").values()]
    values = {metric: values_of(metric, results) for metric in ("jaccard", "dice")}
    scores = (Score("squamous test pictures", name, fmean(each), len(each)) for name, each in values.items())
    return replace(model.card, description=CREDITS, scores=tuple(scores))


def _continuing(name: str) -> Recipe:
    """For an EpithNet that has weights already. The multi-crop one keeps the convolutions that it inherited."""
    frozen = (("branches.0.convs", 0),) if name == "epithnet-mc" else ()
    return replace(RECIPES[name], learning_rate=5e-4, rate_factors=frozen + RECIPES[name].rate_factors)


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
            recipe, parent = _continuing(name), widened(load_model(paths["epithnet-64"]))
        checkpoint = paths[name].with_suffix(".checkpoint")
        run = Run(samples, recipe, budget, checkpoint=checkpoint)
        save_model(*train_model(name, run, parent, on_curve=_report), paths[name])
        checkpoint.unlink(missing_ok=True)
    for name in arguments.names:
        model = load_model(paths[name])
        if name in EPITHNETS:
            model = weaned_off_glass(model, samples)
        save_model(model.network, described(model), paths[name])


if __name__ == "__main__":
    main()
