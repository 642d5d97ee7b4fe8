"""Trains the shipped models: `python -m epith_core.training.ship`. It wants a GPU.

A large teacher learns first. The three small networks then learn from the labels and the teacher together.
"""

import argparse
import multiprocessing
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file

from epith_core.inference.device import best_device
from epith_core.networks.model_file import save_model, write_tensors
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.curve import Budget, CurvePoint
from epith_core.training.loop import Run, fit, train_model
from epith_core.training.public_data import CREDITS, training_samples, unlabelled_slide
from epith_core.training.recipes import RECIPES, Augmentation, Recipe
from epith_core.training.samples import Sample
from epith_core.training.teacher import DEPTH, DinoTeacher

ANY_LAB = Augmentation(
    360, flips=True, zoom=0.38, stretch=0.15, colour=1.0, degraded_share=0.25, pasted_share=0.3, glass_share=0.02
)
TEACHER = replace(
    RECIPES["compact"],
    augmentation=ANY_LAB,
    crop_px=256,
    batch_size=32,
    optimiser="adamw",
    learning_rate=1e-3,
    rate_factors=(
        ("embed", 0.02),
        *((f"blocks.{index}.", 0.1 * 0.87 ** (DEPTH - 1 - index)) for index in range(DEPTH)),
    ),
)


def student_recipe(name: str) -> Recipe:
    recipe = RECIPES[name]
    return replace(
        recipe, augmentation=ANY_LAB, crop_px=256, batch_size=32, training_stride=min(8, recipe.training_stride)
    )


def train_student(name: str, samples: list[Sample], teacher_file: Path, arguments: argparse.Namespace) -> None:
    teacher, device = DinoTeacher().eval(), best_device()
    teacher.load_state_dict(load_file(teacher_file))
    teacher.to(device.torch_device, device.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    run = Run(samples, student_recipe(name), Budget(60 * arguments.student_minutes))
    network, card = train_model(name, run, on_curve=partial(_report, name), teacher=teacher.opinion)
    save_model(network, replace(card, description=CREDITS), arguments.out / SHIPPED_MODELS[name].name)


def _report(name: str, curve: Sequence[CurvePoint]) -> None:
    print(f"{name}: step {curve[-1].step}, {curve[-1].seconds:.0f} s, loss {curve[-1].training_loss:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED_MODELS[DEFAULT_MODEL].parent)
    parser.add_argument("--teacher-minutes", type=float, default=1.5)
    parser.add_argument("--student-minutes", type=float, default=6, help="for all three, which share the device")
    arguments = parser.parse_args()
    samples = training_samples()
    torch.manual_seed(0)
    teacher = DinoTeacher()
    fit(teacher, Run(samples, TEACHER, Budget(60 * arguments.teacher_minutes)), on_curve=partial(_report, "teacher"))
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        teacher_file = Path(folder) / "teacher.safetensors"
        write_tensors(teacher.state_dict(), {}, teacher_file)
        train = partial(
            train_student, samples=[*samples, unlabelled_slide()], teacher_file=teacher_file, arguments=arguments
        )
        list(pool.map(train, SHIPPED_MODELS))


if __name__ == "__main__":
    main()
