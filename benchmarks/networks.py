"""Each shipped network's speed in each precision, its share of the processor's peak, and dense against sliding."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.machine import best_seconds, describe, operations_a_pixel, peak_operations_a_second
from benchmarks.mosaic import tissue_mosaic
from epith_core.geometry import Size
from epith_core.inference.device import PLAIN_CPU, best_cpu
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.runner import Runner, processor_runner
from epith_core.networks.model import Model
from epith_core.networks.model_file import load_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS

DENSE_SIDE_PX, SLIDING_SIDE_PX = 704, 96
"""The first is about the largest tile that an EpithNet is given."""


def runners(model: Model) -> dict[str, Runner]:
    found = [FloatRunner(model, PLAIN_CPU), FloatRunner(model, best_cpu()), processor_runner(model)]
    return {runner.label: runner for runner in found}


def sliding_window(model: Model) -> Runner:
    return FloatRunner(replace(model, card=replace(model.card, evaluation="patches")), PLAIN_CPU)


def seconds_a_megapixel(contenders: dict[str, Runner]) -> dict[str, float]:
    """Only the pixels that get a result count, not an EpithNet's blind rim."""
    work, megapixels = {}, {}
    for name, runner in contenders.items():
        side = SLIDING_SIDE_PX if runner.model.card.evaluation == "patches" else DENSE_SIDE_PX
        window = Size(*[side + 2 * runner.rules.blind_cells * runner.rules.output_stride] * 2)
        work[name] = partial(runner.probabilities, np.array(tissue_mosaic(window)), 255)
        megapixels[name] = side**2 / 1e6
    return {name: seconds / megapixels[name] for name, seconds in best_seconds(work, 4).items()}


def main() -> None:
    peaks = peak_operations_a_second()
    print(describe())
    print("Peak, billions of operations a second:", {name: round(peak / 1e9) for name, peak in peaks.items()})
    for name in (DEFAULT_MODEL, "epithnet-64"):
        model = load_model(SHIPPED_MODELS[name])
        operations = operations_a_pixel(model.network) * 1e6
        baseline = {"sliding": sliding_window(model)} if name == "epithnet-64" else {}
        times = seconds_a_megapixel(runners(model) | baseline)
        sliding = times.pop("sliding", None)
        chosen = processor_runner(model).label
        print(f"{name}: {operations / 1e9:.0f} billion operations a megapixel; Epith uses {chosen}")
        if sliding:
            print(f"  sliding window, float32, channels-last: {sliding:.1f} s a megapixel")
        for label, seconds in times.items():
            share = operations / seconds / next(peak for kind, peak in peaks.items() if f"({kind})" in label)
            ratio = f", {sliding / seconds:.0f} times the sliding window" if sliding else ""
            print(f"  {label}: {seconds:.3f} s a megapixel, {share:.0%} of peak{ratio}", flush=True)


if __name__ == "__main__":
    main()
