"""The one training loop."""

import hashlib
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from epith_core.errors import InputError
from epith_core.inference.device import best_device
from epith_core.networks.card import ModelCard, image_mark
from epith_core.networks.model import Model
from epith_core.networks.model_file import build_network
from epith_core.networks.network import Network
from epith_core.progress import Progress, unreported
from epith_core.training.checkpoint import Checkpoint, Standing
from epith_core.training.crops import Batch, batches, cut_batch, cutting_threads
from epith_core.training.curve import Budget, CurvePoint
from epith_core.training.first_layer import centre_first_layer
from epith_core.training.learner import Learner
from epith_core.training.recipes import Augmentation, Recipe
from epith_core.training.regions import POOL_BYTES, RegionPool, find_places
from epith_core.training.samples import Sample, set_some_aside, some_of_each_grade

CURVE_POINTS = 16
STOPPING_SHARE = 0.15
VALIDATION_PIXELS = 600_000
VALIDATION_SHARE = 0.05
"""Of a budget of time, at most about. A slow network gets fewer points on its curve."""
CHECKPOINT_SECONDS = 30.0
CHECKPOINT_SHARE = 0.02
"""Of the time, at most about. A large network on a slow disk is saved less often."""

OnCurve = Callable[[Sequence[CurvePoint]], None]


@dataclass(frozen=True)
class Run:
    """Everything that decides a training. With a budget of steps, the same run on a CPU gives the same weights."""

    samples: Sequence[Sample]
    recipe: Recipe
    budget: Budget
    validation: Sequence[Sample] = ()
    """Only for the curve. Nothing is chosen by it, so it can still judge the result."""
    seed: int = 0
    checkpoint: Path | None = None
    """Written as training goes. If it holds this very run, training goes on from there. The caller deletes it."""
    pool_bytes: int = POOL_BYTES
    """Memory for the images' regions."""


def train_model(
    name: str,
    run: Run,
    parent: Model | None = None,
    progress: Progress = unreported,
    on_curve: OnCurve | None = None,
) -> tuple[Network, ModelCard]:
    """What `save_model` takes. `on_curve` gets all points so far; it and `progress` may raise `Cancelled`."""
    recipe, card = run.recipe, run.recipe.card(name)
    if recipe.images_per_grade:
        run = replace(run, samples=some_of_each_grade(run.samples, recipe.images_per_grade, run.seed))
    torch.manual_seed(run.seed)
    network = build_network(replace(card, evaluation="dense", output_stride=recipe.training_stride))
    if parent:
        if (parent.card.architecture, parent.card.colour_spaces) != (card.architecture, card.colour_spaces):
            raise InputError(f"{parent.card.name} has another network or colour space than the {recipe.name} recipe.")
        network.load_state_dict(parent.network.state_dict())
    elif recipe.pretrained and card.colour_spaces == ("rgb",):
        network.load_pretrained()
    elif card.normalisation != "centred":
        centre_first_layer(network, card)
    steps = _fit(network, run, progress, on_curve, origin=parent.content_hash if parent else "")
    trained = build_network(card)
    trained.load_state_dict(network.state_dict())
    inherited, hashes = parent.card if parent else card, [each.content_hash for each in run.samples]
    return trained.eval(), replace(
        card,
        seed=run.seed,
        steps=steps,
        parent=parent.card.name if parent else None,
        image_marks=tuple(sorted({*inherited.image_marks, *(image_mark(each) for each in hashes if each)})),
        truth_versions=tuple(each.truth_version for each in run.samples if each.truth_version is not None),
    )


def _fit(network: Network, run: Run, progress: Progress, on_curve: OnCurve | None, origin: str) -> int:
    """Train `network` in place, and return the steps taken. `origin` tells a checkpoint what it started from."""
    started, recipe, device = time.monotonic(), run.recipe, best_device()
    samples, stopping = run.samples, list[Sample]()
    if recipe.patience_epochs:
        # Images, not cases: one unusual case of a small study would otherwise decide when to stop.
        samples, stopping = set_some_aside(_usable(run.samples, recipe), STOPPING_SHARE, run.seed)
    learner = Learner(network, recipe, device)
    fingerprint = _fingerprint(run, origin)
    checkpoint = run.checkpoint and Checkpoint(run.checkpoint, fingerprint, learner.networks, learner.optimiser)
    standing = checkpoint.restore() if checkpoint else Standing()
    started -= standing.seconds
    torch.manual_seed(run.seed + standing.step)
    random = np.random.default_rng([run.seed, standing.step])
    on_cpu = device.torch_device.type == "cpu"
    workers, ahead = cutting_threads(recipe.crop_px, device)
    with ThreadPoolExecutor(workers) as threads:
        pool = RegionPool(samples, recipe, random, threads, run.pool_bytes)
        stream = batches(pool, recipe, random, threads, ahead)
        validation, stopping_batches = (
            _fixed_batches(each, run, threads, VALIDATION_PIXELS * (1 if on_cpu else 16))
            for each in (_usable(run.validation, recipe), stopping)
        )
        epoch_steps = math.ceil(pool.epoch_px / (recipe.grid_px or recipe.crop_px) ** 2 / recipe.batch_size)
        budget = replace(run.budget, steps=min(run.budget.steps, (recipe.max_epochs or math.inf) * epoch_steps))
        share, losses = budget.share_used(standing.seconds, standing.step), []
        next_point_at, next_save_at = 0.0, standing.seconds + CHECKPOINT_SECONDS
        while share < 1:
            progress(share)
            losses.append(learner.step(next(stream), standing.step, share))
            standing.step, standing.seconds = standing.step + 1, time.monotonic() - started
            before, share = share, budget.share_used(standing.seconds, standing.step)
            is_due = int(share * CURVE_POINTS) > int(before * CURVE_POINTS)
            is_due |= bool(stopping) and standing.step % epoch_steps == 0
            if is_due and (share >= 1 or standing.seconds >= next_point_at):
                _add_point(standing, float(torch.stack(losses).mean()), learner, validation)
                losses = []
                if stopping:
                    _keep_if_best(standing, learner, stopping_batches)
                # A budget of steps keeps every point, as early stopping must then not depend on the clock.
                if budget.seconds < math.inf:
                    validating_seconds = time.monotonic() - started - standing.seconds
                    next_point_at = standing.seconds + validating_seconds / VALIDATION_SHARE
                if on_curve:
                    on_curve(tuple(standing.curve))
                if stopping and standing.step - standing.best_step >= (recipe.patience_epochs or 0) * epoch_steps:
                    break
            if checkpoint and share < 1 and standing.seconds >= next_save_at:
                saving_since = time.monotonic()
                checkpoint.save(standing)
                saving_seconds = time.monotonic() - saving_since
                next_save_at = standing.seconds + max(CHECKPOINT_SECONDS, saving_seconds / CHECKPOINT_SHARE)
    network.load_state_dict((learner.best if stopping else learner.average).state_dict())
    network.eval()
    return standing.step


def _usable(samples: Sequence[Sample], recipe: Recipe) -> list[Sample]:
    return [each for each in samples if find_places(each, recipe)]


def _add_point(standing: Standing, training_loss: float, learner: Learner, validation: list[Batch]) -> None:
    if not math.isfinite(training_loss):
        raise InputError("Training diverged. Try a lower learning rate.")
    loss, jaccard = learner.validate(validation) if validation else (None, None)
    standing.curve.append(CurvePoint(standing.step, standing.seconds, training_loss, loss, jaccard))


def _keep_if_best(standing: Standing, learner: Learner, stopping: list[Batch]) -> None:
    loss, _ = learner.validate(stopping)
    if standing.best_loss is None or loss < standing.best_loss:
        standing.best_step, standing.best_loss = standing.step, loss
        learner.best.load_state_dict(learner.average.state_dict())


def _fixed_batches(samples: Sequence[Sample], run: Run, threads: Executor, pixels: int) -> list[Batch]:
    if not samples:
        return []
    recipe, random = replace(run.recipe, augmentation=Augmentation()), np.random.default_rng(run.seed)
    pool = RegionPool(samples, recipe, random, threads, run.pool_bytes)
    count = min(64, math.ceil(pixels / recipe.crop_px**2 / recipe.batch_size))
    return [cut_batch(pool.draw(recipe.batch_size), recipe, random) for _ in range(count)]


def _fingerprint(run: Run, origin: str) -> str:
    samples = [(each.content_hash, each.truth_version, each.microns_per_pixel, each.case) for each in run.samples]
    return hashlib.sha256(repr((origin, run.recipe, run.budget, run.seed, samples)).encode()).hexdigest()
