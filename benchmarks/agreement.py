"""How far the fast path moves a mask from plain float32: the Dice between the two, on a set's pictures.

The plain path decodes the whole file, averages it down to the model's exact scale, and runs the untouched network
once over all of it, glass included.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.pictures import epith_mask
from epith_core.images.pyramid import ArrayImage
from epith_core.inference.runner import fastest_runner
from epith_core.inference.tiling import Tiling
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.networks.colour import network_input
from epith_core.networks.model_file import Model, load_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.folders import data_folder

LEAST_MARKED_SHARE = 0.01
"""Dice says nothing about a mask that is nearly empty."""


@torch.inference_mode()
def plain_mask(model: Model, path: Path, microns_per_pixel: float) -> np.ndarray:
    full = ArrayImage(cv2.imread(path, cv2.IMREAD_COLOR_RGB))
    downsample, stride = model.card.microns_per_pixel / microns_per_pixel, model.network.output_stride
    factor = 1 / downsample
    image = ArrayImage(cv2.resize(full.read(full.size.box), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))
    tiling = Tiling.of(image.size, model.network)
    window = tiling.window(tiling.whole)
    rgb = torch.from_numpy(tiling.read(image, window, 1))[None].permute(0, 3, 1, 2)
    cells = model.network(network_input(rgb, model.card))[0, 0].sigmoid().mul(255).round().byte().numpy()
    inside = cells[image.size.reduced(stride).box.slices_in(window.scaled(1 / stride))]
    return ProbabilityMap(Raster.from_array(inside), downsample * stride).read(full.size.box) >= 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["squamous/test", "skin-pas/test", "colon-glas/test"])
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--most", type=int, default=1000, help="pictures from each set")
    options = parser.parse_args()
    runner = fastest_runner(load_model(SHIPPED_MODELS.get(options.model, Path(options.model))))
    for name in options.sets:
        folder, scores = data_folder() / name, []
        for row in list(csv.DictReader((folder / "index.csv").read_text("utf-8").splitlines()))[: options.most]:
            picture = folder / "images" / row["image"], float(row["microns_per_pixel"])
            fast, plain = epith_mask(runner, *picture) > 0, plain_mask(runner.model, *picture)
            if max(fast.mean(), plain.mean()) >= LEAST_MARKED_SHARE:
                scores.append(2 * (fast & plain).sum() / (fast.sum() + plain.sum()))
        print(f"{name}, {runner.label}: mean {np.mean(scores):.4f}, least {min(scores):.4f}, {len(scores)} pictures")


if __name__ == "__main__":
    main()
