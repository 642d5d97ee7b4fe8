"""The EpithNet paper's Tables 1 and 2, on any data: `python -m benchmarks.paper_tables TRAIN TEST --minutes N`.

Each folder holds `images/` and `masks/`, and may hold `ignore/` and `index.csv`. Every network starts from random
weights and follows its paper's recipe, until that stops it or its minutes are used.
"""

import argparse
import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from epith_core.inference.device import best_device
from epith_core.masks.mask import is_epithelium
from epith_core.masks.metrics import Confusion
from epith_core.masks.settings import PRESETS
from epith_core.networks.model_file import model_of
from epith_core.training.curve import Budget, CurvePoint
from epith_core.training.folders import read_folder
from epith_core.training.loop import Run, train_model
from epith_core.training.recipes import RECIPES, Recipe
from epith_core.training.scoring import confusions_on, mean_of, values_of

METRICS = ("jaccard", "dice", "pixel_accuracy", "mean_iou", "fw_iou")
PAPER_MEANS = {
    "unet-64-paper": (0.676, 0.789, 0.822, 0.692, 0.712),
    "epithnet-16-paper": (0.915, 0.954, 0.951, 0.943, 0.897),
    "epithnet-32-paper": (0.931, 0.964, 0.961, 0.954, 0.916),
    "epithnet-64-paper": (0.935, 0.966, 0.963, 0.920, 0.930),
    "epithnet-mc-paper": (0.940, 0.969, 0.966, 0.926, 0.936),
    "breast-unet-paper": (None, 0.70, 0.932, None, None),
}
PAPER_MILLIONS = dict(zip(PAPER_MEANS, (31.032, 1.071, 1.669, 3.013, 6.856, None), strict=True))
# The same recipe, but each step sees 16 crops of 25 overlapping patches rather than 64 lone ones.
DENSE_16 = replace(
    RECIPES["epithnet-16-paper"],
    name="epithnet-16-paper-dense",
    evaluation="dense",
    crop_px=48,
    batch_size=16,
    training_stride=8,
)
ROWS = {name: RECIPES[name] for name in PAPER_MEANS} | {DENSE_16.name: DENSE_16}


@dataclass(frozen=True)
class Result:
    parameters: int
    curve: Sequence[CurvePoint]
    with_paper_clean_up: tuple[Confusion, ...]
    with_no_clean_up: tuple[Confusion, ...]


def train_and_test(recipe: Recipe, arguments: argparse.Namespace) -> Result:
    training, test = (list(read_folder(each, arguments.mpp).values()) for each in (arguments.train, arguments.test))
    if arguments.long_strides and recipe.evaluation == "patches" and recipe.architecture.startswith("epithnet"):
        recipe = replace(recipe, output_stride=recipe.crop_px // 4)
    test = [sample for sample in test if is_epithelium(sample.mask.read(sample.mask.size.box)).any()]
    curve: list[CurvePoint] = []

    def report(points: Sequence[CurvePoint]) -> None:
        curve[:] = points
        print(recipe.name, curve[-1], file=sys.stderr)

    run = Run(training, recipe, Budget(60 * arguments.minutes), seed=arguments.seed)
    network, card = train_model(recipe.name, run, on_curve=report)
    model = model_of(network, card)
    scores = zip(*(confusions_on(sample, model, [card.outline, PRESETS["none"]]) for sample in test), strict=True)
    return Result(sum(each.numel() for each in network.parameters()), curve, *scores)


def _row(*cells: object) -> None:
    shown = (f"{each:.3f}" if isinstance(each, float) else each for each in cells)
    print("|", " | ".join("" if each is None else str(each) for each in shown), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--minutes", type=float, required=True, help="at most, for each network")
    parser.add_argument("--mpp", type=float, default=1.0, help="for pictures that the index gives no scale")
    parser.add_argument("--at-once", type=int, default=1, help="networks that share the device")
    parser.add_argument("--long-strides", action="store_true", help="slide each window by a quarter of it, not 4 px")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    arguments = parser.parse_args()
    rows = [ROWS[name] for name in arguments.only]
    with ProcessPoolExecutor(arguments.at_once, multiprocessing.get_context("spawn")) as processes:
        results = list(zip(rows, processes.map(partial(train_and_test, arguments=arguments), rows), strict=True))
    print(f"Up to {arguments.minutes:g} minutes each, {arguments.at_once} at once, on {best_device().label}\n")
    _row("Network", "", "J", "DSC", "PA", "MI", "FWI")
    _row(*["---"] * 7)
    for recipe, result in results:
        columns = [values_of(metric, result.with_paper_clean_up) for metric in METRICS]
        _row(recipe.name, "Median", *map(np.median, columns))
        _row("", "Mean", *map(np.mean, columns))
        _row("", "SD", *(np.std(column, ddof=1) for column in columns))
        _row("", "Mean, no clean-up", *(mean_of(metric, result.with_no_clean_up) for metric in METRICS))
        if recipe.name in PAPER_MEANS:
            _row("", "*Paper's mean*", *PAPER_MEANS[recipe.name])
    print()
    _row("Network", "Parameters", "Paper's, millions", "Minutes", "Steps")
    _row(*["---"] * 5)
    for recipe, result in results:
        last, millions = result.curve[-1], PAPER_MILLIONS.get(recipe.name)
        _row(recipe.name, f"{result.parameters:,}", millions, round(last.seconds / 60), f"{last.step:,}")


if __name__ == "__main__":
    main()
