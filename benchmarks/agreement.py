"""How far the fast path moves a mask from plain float32: the Dice between the two, on a set's pictures.

The plain path runs the untouched network once over the whole picture, glass included. It is given the pixels that
Epith reads, and then those of another decoder and resampler: OpenCV's, at full size and averaged down.
A network whose windows are blended has no single pass, so it runs on its usual windows, without screening.
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from epith_core.geometry import Size
from epith_core.images.pyramid import ArrayImage
from epith_core.images.reader import open_image
from epith_core.images.rgb import Pixels
from epith_core.inference.device import PLAIN_CPU
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import predict_with, working_downsample
from epith_core.inference.runner import Runner, fastest_runner
from epith_core.inference.tiling import Tiling, read_window
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.masks.settings import PRESETS
from epith_core.networks.colour import network_input
from epith_core.networks.model import Model
from epith_core.networks.model_file import load_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.folders import data_folder

LEAST_MARKED_SHARE = 0.03
"""Dice says little about a mask that is nearly empty."""


def epith_mask(runner: Runner, path: Path, microns_per_pixel: float) -> np.ndarray:
    """Without clean-up, as the masks that it is compared with have none."""
    with open_image(path) as image:
        probability = predict_with(runner, image, microns_per_pixel).probability
    return outline_mask(probability, image.size, 1, microns_per_pixel, PRESETS["none"]).read()


@torch.inference_mode()
def plain_mask(model: Model, pixels: Pixels, downsample: float, size: Size) -> np.ndarray:
    image, rules = ArrayImage(pixels), model.network.rules
    stride = rules.output_stride
    if rules.blended_window_px:
        unscreened = FloatRunner(replace(model, card=replace(model.card, screened=False)), PLAIN_CPU)
        inside = predict_with(unscreened, image, model.card.microns_per_pixel).probability.raster.read()
    else:
        tiling = Tiling.of(image.size, rules)
        window = tiling.window(tiling.whole)
        rgb = torch.from_numpy(read_window(image, window, 1))[None].permute(0, 3, 1, 2)
        cells = model.network(network_input(rgb, model.card))[0, 0].sigmoid().mul(255).round().byte().numpy()
        inside = cells[image.size.reduced(stride).box.slices_in(window.scaled(1 / stride))]
    return ProbabilityMap(Raster.from_array(inside), downsample * stride).read(size.box) >= 128


def dice_with_plain(runner: Runner, path: Path, microns_per_pixel: float) -> list[float] | None:
    model, fast = runner.model, epith_mask(runner, path, microns_per_pixel) > 0
    used, exact = working_downsample(model.card, microns_per_pixel), model.card.microns_per_pixel / microns_per_pixel
    with open_image(path) as image:
        same = plain_mask(model, image.read(image.size.reduced(used).box, used), used, image.size)
    if max(fast.mean(), same.mean()) < LEAST_MARKED_SHARE:
        return None
    full = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    averaged = cv2.resize(full, None, fx=1 / exact, fy=1 / exact, interpolation=cv2.INTER_AREA)
    other = plain_mask(model, averaged, exact, image.size)
    return [2 * (fast & plain).sum() / (fast.sum() + plain.sum()) for plain in (same, other)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["squamous/test", "skin-pas/test", "colon-glas/test"])
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--most", type=int, default=40, help="pictures from each set")
    options = parser.parse_args()
    runner = fastest_runner(load_model(SHIPPED_MODELS.get(options.model, Path(options.model))))
    print(f"{options.model} on {runner.label}\nset  pictures  same pixels: mean, least  other resampler: mean, least")
    for name in options.sets:
        folder = data_folder() / name
        rows = list(csv.DictReader((folder / "index.csv").read_text("utf-8").splitlines()))[: options.most]
        found = (
            dice_with_plain(runner, folder / "images" / row["image"], float(row["microns_per_pixel"])) for row in rows
        )
        scores = np.array([pair for pair in found if pair])
        print(
            name,
            len(scores),
            *(f"{column.mean():.4f}, {column.min():.4f}" for column in scores.T),
            sep="  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
