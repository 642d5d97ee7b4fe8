"""How long a model takes on this computer."""

import time

import numpy as np

from epith_core.inference.runner import fastest_runner
from epith_core.inference.runtime.probe import probe_picture
from epith_core.networks.model import Model

SIDE_PX = 384


def seconds_per_mm2(model: Model) -> float:
    """For the network alone, on a square millimetre of tissue. This takes up to a few seconds."""
    runner = fastest_runner(model)
    side = SIDE_PX if model.card.evaluation == "dense" else SIDE_PX // 3
    pixels, seconds = np.ascontiguousarray(np.tile(probe_picture(), (2, 2, 1))[:side, :side]), []
    # The first run also sets memory aside.
    for _ in range(2):
        started = time.perf_counter()
        runner.probabilities(pixels, 255)
        seconds.append(time.perf_counter() - started)
    rules = runner.rules
    unused_px = 2 * (rules.margin if rules.blended_window_px else rules.blind_cells * rules.output_stride)
    return min(seconds) / ((side - unused_px) * model.card.microns_per_pixel / 1000) ** 2
