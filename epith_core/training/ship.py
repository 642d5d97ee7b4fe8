"""Makes the shipped weights: `python -m epith_core.training.ship [NAME...]`."""

import argparse
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import torch
from torch import nn

from epith_core.inference.runtime.programs import write_shipped_programs
from epith_core.networks.card import ModelCard
from epith_core.networks.model import Model
from epith_core.networks.model_file import (
    build_network,
    load_model,
    model_of,
    save_model,
    stored_weights,
    write_tensors,
)
from epith_core.networks.shipped import ACCURATE_MODEL, DEFAULT_MODEL, SCALE_FINDER, SHIPPED_MODELS, WEIGHTS_FOLDER
from epith_core.training import public_data
from epith_core.training.curve import Budget, CurvePoint
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.loop import Run, train_model
from epith_core.training.recipes import RECIPES, Recipe
from epith_core.training.samples import Sample
from epith_core.training.scale_finding import train_scale_finder
from epith_core.training.scoring import card_scores, confusion_on
from epith_core.training.teacher import Teaching

SCALE_FINDER_STEPS = 5000
DINOV2_NOTICE = " Fine-tuned from DINOv2-small (Meta Platforms, Apache License 2.0)."


class Stage(NamedTuple):
    """One run of the training loop, from the weights of the model's stage before."""

    steps: int
    recipe: Recipe
    """Its name is the model's."""
    holds_out: bool = False
    """Whether the validation cases are left out, so that choices can rest on this stage's result."""
    taught: bool = False
    """Whether it also learns from unlabelled tissue, where `accurate` and `compact` agree about it so far."""


def _recipe(name: str, augmentation: dict[str, Any] | None = None, **changes: Any) -> Recipe:
    return replace(RECIPES[name], augmentation=replace(RECIPES[name].augmentation, **augmentation or {}), **changes)


_ACCURATE = _recipe("accurate", tells_kinds=True, batch_size=32)
# It takes far more ink than `accurate` does to stop marking it.
_COMPACT = _recipe("compact", {"marked_share": 0.25}, tells_kinds=True, crop_px=192, batch_size=48)
# An EpithNet goes by colour at first, and marks tinted glass until it has seen much of it.
_EPITHNET = _recipe(
    "epithnet-64", {"glass_share": 0.05, "zoom": 0.25}, crop_px=256, batch_size=24, learning_rate=1.5e-3
)
STAGES = (
    Stage(3000, _ACCURATE, holds_out=True),
    Stage(6000, _COMPACT, holds_out=True),
    # Crops as large as the windows that it runs on.
    Stage(9000, replace(_ACCURATE, crop_px=384, batch_size=16), taught=True),
    Stage(30000, _COMPACT, taught=True),
    Stage(20000, _EPITHNET, taught=True),
    Stage(12000, replace(_EPITHNET, name="epithnet-mc", architecture="epithnet-mc", learning_rate=7e-4), taught=True),
)


def widened(single: Model) -> Model:
    """An EpithNet-mc that starts out as this EpithNet-64: the joint layers pass its widest branch on."""
    card = replace(single.card, architecture="epithnet-mc")
    torch.manual_seed(0)
    network = build_network(card)
    network.load_state_dict(single.network.state_dict(), strict=False)
    for layer in network.get_submodule("joint").modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = 0.05 * layer.weight.data + nn.init.dirac_(torch.empty_like(layer.weight))
    return model_of(network, card)


def described(model: Model) -> ModelCard:
    """Its card, with the credits and its scores on the squamous test split."""
    results = [confusion_on(each, model) for each in read_folder(data_folder() / "squamous" / "test").values()]
    description = public_data.CREDITS + DINOV2_NOTICE * (model.card.name == ACCURATE_MODEL)
    return replace(model.card, description=description, scores=card_scores("squamous test pictures", results))


def train(stage: Stage, number: int, folder: Path, length: float, teaching: Teaching) -> None:
    """`number` counts this model's stages from 1."""
    name = stage.recipe.name
    print(f"{name}, stage {number}", flush=True)
    path, checkpoint = _file(name, folder), _file(name, folder).with_suffix(".checkpoint")
    model = load_model(path) if number > 1 else None
    if model is None and name == "epithnet-mc":
        model = widened(load_model(_file("epithnet-64", folder)))
    samples, validation = public_data.training_samples(), list[Sample]()
    if stage.taught:
        samples += teaching.labelled_by(*(load_model(_file(each, folder)) for each in (ACCURATE_MODEL, DEFAULT_MODEL)))
    if stage.holds_out:
        samples, validation = public_data.split_for_validation(samples)
    budget, pool_bytes = Budget(steps=length * stage.steps), psutil.virtual_memory().total // 4
    run = Run(samples, stage.recipe, budget, validation, number, checkpoint, pool_bytes)
    network, card = train_model(name, run, model, on_curve=_report)
    steps = card.steps + (model.card.steps if model else 0)
    parent = "epithnet-64" if name == "epithnet-mc" else None
    save_model(network, replace(card, steps=steps, parent=parent, screened=name == ACCURATE_MODEL), path)
    checkpoint.unlink(missing_ok=True)


def make_scale_finder(folder: Path, length: float) -> None:
    def report(step: int, error: float) -> None:
        print(f"step {step}, a crop's scale is wrong by {2**error:.2f} times", flush=True)

    network = train_scale_finder(public_data.scale_samples(), math.ceil(length * SCALE_FINDER_STEPS), report)
    write_tensors(stored_weights(network), None, folder / SCALE_FINDER.name)


def _file(name: str, folder: Path) -> Path:
    return folder / SHIPPED_MODELS[name].name


def _report(curve: Sequence[CurvePoint]) -> None:
    point = curve[-1]
    validation = f", validation Jaccard {point.validation_jaccard:.3f}" if point.validation_jaccard else ""
    print(f"step {point.step}, {point.seconds:.0f} s, loss {point.training_loss:.3f}{validation}", flush=True)


def main() -> None:
    everything = [*dict.fromkeys(stage.recipe.name for stage in STAGES), SCALE_FINDER.stem]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=everything, help=f"by default, in order: {', '.join(everything)}")
    parser.add_argument("--out", type=Path, default=WEIGHTS_FOLDER)
    parser.add_argument("--length", type=float, default=1, help="times the usual number of steps")
    parser.add_argument("--from-stage", type=int, default=1, help="go on from the model file that is in --out")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if unknown := set(arguments.names) - set(everything):
        parser.error(f"there is no shipped model named {', '.join(sorted(unknown))}")
    teaching, numbers = Teaching(public_data.samples_for_a_teacher()), Counter[str]()
    for stage in (each for each in STAGES if each.recipe.name in arguments.names):
        numbers[stage.recipe.name] += 1
        if numbers[stage.recipe.name] >= arguments.from_stage:
            train(stage, numbers[stage.recipe.name], arguments.out, arguments.length, teaching)
    for name in numbers:
        model = load_model(_file(name, arguments.out))
        save_model(model.network, described(model), _file(name, arguments.out))
    if SCALE_FINDER.stem in arguments.names:
        make_scale_finder(arguments.out, arguments.length)
    if arguments.out.samefile(WEIGHTS_FOLDER):
        write_shipped_programs()


if __name__ == "__main__":
    main()
