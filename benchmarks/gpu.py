"""The default model on a GPU: megapixels of ×10 input a second from host memory, and agreement with the processor."""

from functools import partial

import numpy as np

from benchmarks.machine import best_seconds
from benchmarks.mosaic import tissue_mosaic
from epith_core.geometry import Size
from epith_core.images.pyramid import ArrayImage
from epith_core.inference.device import PLAIN_CPU
from epith_core.inference.float_runner import FloatRunner
from epith_core.inference.predict import cached_model, predict, predict_with
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS

SIZES = (Size(8000, 8000), Size(40_000, 25_000))


def main() -> None:
    model = cached_model(SHIPPED_MODELS[DEFAULT_MODEL])
    small = ArrayImage(tissue_mosaic(Size(3200, 2560)))
    prediction, plain = predict(small, model, 1.0), predict_with(FloatRunner(model, PLAIN_CPU), small, 1.0)
    first, second = (each.probability.raster.read().astype(int) for each in (prediction, plain))
    dice = 2 * ((first >= 128) & (second >= 128)).sum() / ((first >= 128).sum() + (second >= 128).sum())
    print(f"{prediction.device} against {plain.device}: Dice {dice:.4f}, ", end="")
    print(f"probability within {np.abs(first - second).max() / 255:.3f}")
    for size in SIZES:
        pixels = tissue_mosaic(size)
        run = partial(lambda pixels: predict(ArrayImage(pixels), model, 1.0), pixels)
        cold, warm = (best_seconds({"all": run}, rounds)["all"] for rounds in (1, 3))
        megapixels = size.area / 1e6
        print(f"{megapixels:.0f} megapixels: {megapixels / warm:.0f} a second ({megapixels / cold:.0f} the first time)")


if __name__ == "__main__":
    main()
