"""Does correcting the least sure images first teach more than a random order? `python -m benchmarks.review_order`

Each seed draws two thirds of colon-glas's training pictures as the queue, and scores on the rest. In rounds, the first
few are "corrected" and the default model is fine-tuned on all so far. The newest model orders what is left.
"""

import argparse
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats

from epith_core.inference.predict import predict
from epith_core.networks.model import Model
from epith_core.networks.model_file import load_model, model_of
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.curve import Budget
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.loop import Run, train_model
from epith_core.training.recipes import fine_tune_recipe
from epith_core.training.samples import Sample
from epith_core.training.scoring import confusion_on, mean_of

CORRECTED = (4, 8, 16)


def uncertainty(sample: Sample, model: Model) -> float:
    with sample.open_image() as image:
        return predict(image, model, sample.microns_per_pixel).probability.uncertainty()


def dice_by_round(seed: int, least_sure_first: bool, steps: int) -> list[float]:
    pictures = list(read_folder(data_folder() / "colon-glas" / "train").values())
    random.Random(seed).shuffle(pictures)
    held_out, queue = pictures[: len(pictures) // 3], pictures[len(pictures) // 3 :]
    model = shipped = load_model(SHIPPED_MODELS[DEFAULT_MODEL])
    corrected, scores = list[Sample](), []
    for count in CORRECTED:
        if least_sure_first:
            queue.sort(key=partial(uncertainty, model=model), reverse=True)
        corrected, queue = corrected + queue[: count - len(corrected)], queue[count - len(corrected) :]
        run = Run(corrected, fine_tune_recipe(shipped.card, count), Budget(steps=steps), seed=seed)
        model = model_of(*train_model("tuned", run, shipped))
        scores.append(mean_of("dice", [confusion_on(sample, model) for sample in held_out]))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=1, help="runs that share the device")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    with ProcessPoolExecutor(arguments.at_once, multiprocessing.get_context("spawn")) as processes:
        runs = [
            [processes.submit(dice_by_round, seed, sort, arguments.steps) for seed in seeds] for sort in (False, True)
        ]
        at_random, least_sure = (np.array([run.result() for run in order]).T for order in runs)
    print("| Pictures corrected | Dice, random order | Dice, least sure first | Difference (95% interval over seeds) |")
    print("|---|---|---|---|")
    for count, plain, ordered in zip(CORRECTED, at_random, least_sure, strict=True):
        low, high = stats.ttest_rel(ordered, plain).confidence_interval()
        difference = f"{(ordered - plain).mean():+.3f} ({low:+.3f} to {high:+.3f})"
        print(f"| {count} | {plain.mean():.3f} | {ordered.mean():.3f} | {difference} |")


if __name__ == "__main__":
    main()
