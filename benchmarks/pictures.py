"""The default model from a JPEG file to a full-size mask, against MONAI with the same weights, scale and threads."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.agreement import epith_mask
from benchmarks.machine import best_seconds, describe
from benchmarks.mosaic import tissue_mosaic
from benchmarks.peer import Monai
from epith_core.geometry import Size
from epith_core.inference.device import best_cpu
from epith_core.inference.runner import processor_runner
from epith_core.networks.model_file import load_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS

SIZES = (Size(1152, 864), Size(2880, 2048), Size(6336, 4736))
TUNED_WINDOWS_PX = (512, 768, 2048)


def monai_mask(monai: Monai, path: Path, microns_per_pixel: float) -> np.ndarray:
    pixels = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    factor = microns_per_pixel / monai.model.card.microns_per_pixel
    probability = monai.probability(cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA))
    return cv2.resize(cv2.convertScaleAbs(probability, alpha=255), pixels.shape[1::-1]) >= 128


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mpp", type=float, nargs="+", default=[1.0, 0.5])
    options = parser.parse_args()
    model, device = load_model(SHIPPED_MODELS[DEFAULT_MODEL]), best_cpu()
    runner = processor_runner(model)
    peers = {"documented": Monai.as_documented(model)}
    peers |= {f"{side} px": Monai.tuned(model, device, side) for side in TUNED_WINDOWS_PX}
    print(f"{describe()}\nEpith on {runner.label}; tuned MONAI on {device.label}")
    print("megapixels  µm/px  Epith s  MONAI s  ratio  tuned s  ratio  best window")
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            path = Path(folder, "picture.jpg")
            cv2.imwrite(path, tissue_mosaic(size)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])
            for scale in options.mpp:
                work = {name: partial(monai_mask, peer, path, scale) for name, peer in peers.items()}
                work["Epith"] = partial(epith_mask, runner, path, scale)
                times = best_seconds(work, options.rounds + 2 * (size == SIZES[0]))
                ours, documented = times.pop("Epith"), times.pop("documented")
                window, tuned = min(times.items(), key=lambda entry: entry[1])
                print(
                    f"{size.area / 1e6:10.0f} {scale:6.2f} {ours:8.3f} {documented:8.3f} {documented / ours:6.1f} "
                    f"{tuned:8.3f} {tuned / ours:6.1f}  {window}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
