"""Trains the shipped models: `python -m epith_core.training.ship [NAME...]`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from epith_core.networks.card import ModelCard
from epith_core.networks.model_file import Model, build_network, load_model, save_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.curve import Budget, CurvePoint
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.loop import Run, train_model
from epith_core.training.public_data import CREDITS, training_samples
from epith_core.training.recipes import RECIPES, Recipe
from epith_core.training.samples import Sample
from epith_core.training.scoring import card_scores, confusion_on


class Stage(NamedTuple):
    """One run of the training loop, from the weights of the stage before."""

    steps: int
    recipe: Recipe


def _stage(name: str, steps: int, augmentation: dict[str, Any] | None = None, **changes: Any) -> Stage:
    recipe = RECIPES[name]
    return Stage(steps, replace(recipe, augmentation=replace(recipe.augmentation, **augmentation or {}), **changes))


# An EpithNet goes by colour at first, and marks tinted glass until it has seen much of it.
_MORE_GLASS = {"glass_share": 0.06, "zoom": 0.25}
_INHERITED = (("branches.0.convs", 0), *RECIPES["epithnet-mc"].rate_factors)
STAGES = {
    "compact": (
        _stage("compact", 2101),
        _stage("compact", 6400, {"zoom": 0.35}),
    ),
    "epithnet-64": (
        _stage("epithnet-64", 1673),
        _stage("epithnet-64", 200, {"glass_share": 0.2}, learning_rate=5e-4),
        _stage("epithnet-64", 553, learning_rate=1.5e-3),
        _stage("epithnet-64", 4000, _MORE_GLASS, learning_rate=1.5e-3),
    ),
    "epithnet-mc": (_stage("epithnet-mc", 900, _MORE_GLASS, learning_rate=3e-4, rate_factors=_INHERITED),),
}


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
    return replace(model.card, description=CREDITS, scores=card_scores("squamous test pictures", results))


def train(name: str, samples: Sequence[Sample], folder: Path, first_stage: int, length: float) -> None:
    path = folder / SHIPPED_MODELS[name].name
    model = load_model(path) if first_stage > 1 else None
    if model is None and name == "epithnet-mc":
        model = widened(load_model(folder / SHIPPED_MODELS["epithnet-64"].name))
    checkpoint = path.with_suffix(".checkpoint")
    for number, (steps, recipe) in list(enumerate(STAGES[name], 1))[first_stage - 1 :]:
        run = Run(samples, recipe, Budget(steps=length * steps), seed=number, checkpoint=checkpoint)
        network, card = train_model(name, run, model, on_curve=_report)
        steps_so_far = card.steps + (model.card.steps if model else 0)
        parent = "epithnet-64" if name == "epithnet-mc" else None
        save_model(network, replace(card, steps=steps_so_far, parent=parent), path)
        checkpoint.unlink(missing_ok=True)
        model = load_model(path)
    assert model is not None
    save_model(model.network, described(model), path)


def _report(curve: Sequence[CurvePoint]) -> None:
    print(f"step {curve[-1].step}, {curve[-1].seconds:.0f} s, loss {curve[-1].training_loss:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SHIPPED_MODELS), help="epithnet-mc starts from epithnet-64")
    parser.add_argument("--out", type=Path, default=SHIPPED_MODELS[DEFAULT_MODEL].parent)
    parser.add_argument("--length", type=float, default=1, help="times the usual number of steps")
    parser.add_argument("--from-stage", type=int, default=1, help="go on from the model file that is in --out")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    samples = training_samples()
    for name in arguments.names:
        train(name, samples, arguments.out, arguments.from_stage, arguments.length)


if __name__ == "__main__":
    main()
