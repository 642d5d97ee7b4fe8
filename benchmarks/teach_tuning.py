"""Fits the smart brush's constants on training splits, and prints them: `python -m benchmarks.teach_tuning`.

In each round the simulated reviewer corrects the pictures, a third of them with dabs. Gradient descent then lowers the
error that is left after a random number of those strokes.
"""

import argparse
import random
from dataclasses import fields
from statistics import fmean

import torch
from torch import Tensor

from benchmarks.teach import Picture, pictures
from benchmarks.teach_reviewer import LONGEST_UM, WIDEST_UM
from epith_core.inference.teaching.correction import Correction
from epith_core.inference.teaching.lesson import TUNING, Tuning
from epith_core.masks.chunkwise import resampled
from epith_core.masks.raster import Bytes2D, Raster
from epith_core.workspace.segmenting import model_file

PICTURES = {"colon-glas": 24, "lung-wsss4luad": 24, "squamous": 6}
BATCH = 3


def error_left(picture: Picture, marks: Bytes2D, tuning: Tuning) -> Tensor:
    """A smooth stand-in for 1 - Dice, relative to the prediction's, on the cells of the richest tile."""
    scenery = picture.scenery
    correction, tile = Correction(scenery, picture.start, Raster.from_array(marks)), scenery.tile(scenery.richest_tile)
    truth, counted = (
        torch.from_numpy(resampled(Raster.from_array(area), tile.cells, scenery.cell_px)).float()
        for area in (picture.truth, picture.known & (marks == 0))
    )
    shown = torch.sigmoid(0.6 * correction.learn(tuning).logits(correction.cells_of(tile), tile.cells.shape))
    return ((shown - truth) ** 2 * counted).sum() / (truth.sum() + 1) / (1.05 - picture.dice(picture.predicted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--steps", type=int, default=120)
    arguments = parser.parse_args()
    model, chance = model_file(arguments.model), random.Random(0)
    chosen = [picture for name, most in PICTURES.items() for picture in pictures(name, "train", model, most)]
    values = {field.name: getattr(TUNING, field.name) for field in fields(Tuning)}
    free = {
        name: (each.clone() if name == "widening" else each.log()).requires_grad_() for name, each in values.items()
    }

    def tuning() -> Tuning:
        return Tuning(**{name: each if name == "widening" else each.exp() for name, each in free.items()})

    for _ in range(arguments.rounds):
        lengths = [WIDEST_UM if chance.random() < 1 / 3 else LONGEST_UM for _ in chosen]
        reviews = [(each, list(each.reviewed(each.taught, 10, um))) for each, um in zip(chosen, lengths, strict=True)]
        print(f"Dice after 10 strokes: {fmean(each.dice(steps[-1][1]) for each, steps in reviews):.4f}", flush=True)
        episodes = [(each, marks) for each, steps in reviews for marks, _ in steps[2:] if marks.any()]
        optimiser = torch.optim.Adam(free.values(), 0.05)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, arguments.steps)
        for _ in range(arguments.steps):
            optimiser.zero_grad()
            for picture, marks in chance.sample(episodes, BATCH):
                error_left(picture, marks, tuning()).backward()
            torch.nn.utils.clip_grad_norm_(free.values(), 0.7)
            optimiser.step()
            schedule.step()
        for name, fitted in vars(tuning()).items():
            values[name].copy_(fitted.detach())  # The next round's reviewer sees the result.
            print(f"    {name}=torch.tensor({fitted.detach().double().round(decimals=3).tolist()}),", flush=True)


if __name__ == "__main__":
    main()
