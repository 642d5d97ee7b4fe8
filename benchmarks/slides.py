"""Slides from file to stored prediction: against OpenSlide with MONAI, and as the tissue grows tenfold.

Both sides start with the model loaded.
"""

import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import openslide

from benchmarks.apart import measure
from benchmarks.giant_slide import giant_slide
from benchmarks.machine import describe
from epith_core.inference.predict import working_downsample
from epith_core.networks.model_file import load_model
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.folders import data_folder


def epith_seconds(slide: Path) -> float:
    """Check, hash and copy the file, predict, clean up, and store both the probability and the mask."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.images.library import add_image, examine
    from epith_core.workspace.models import current_model
    from epith_core.workspace.predictions.outlining import predict_image, warm_up

    with tempfile.TemporaryDirectory() as home:
        os.environ["EPITH_HOME"] = home
        os.environ.pop("EPITH_DATABASE_URL", None)
        workspace = Workspace.open()
        warm_up(workspace)
        started = time.perf_counter()
        image = add_image(workspace, examine(workspace, slide), author="benchmark", batch="benchmark")
        predict_image(workspace, current_model(workspace), image.id)
        seconds = time.perf_counter() - started
        workspace.close()
    return seconds


def monai_seconds(slide: Path) -> float:
    """Read the level, run the sliding window over it, and save the probability as a PNG."""
    from benchmarks.peer import Monai

    monai = Monai.as_documented(load_model(SHIPPED_MODELS[DEFAULT_MODEL]))
    started = time.perf_counter()
    with openslide.OpenSlide(slide) as file, tempfile.TemporaryDirectory() as folder:
        downsample = working_downsample(monai.model.card, float(file.properties["openslide.mpp-x"]))
        level = file.get_best_level_for_downsample(downsample * 1.01)
        pixels = np.array(file.read_region((0, 0), level, file.level_dimensions[level]).convert("RGB"))
        cv2.imwrite(Path(folder, "probability.png"), cv2.convertScaleAbs(monai.probability(pixels), alpha=255))
    return time.perf_counter() - started


def main() -> None:
    print(describe())
    slide = data_folder() / "slides" / "oesophagus.tiff"
    ours = measure("Oesophagus, Epith", epith_seconds, slide)
    print(f"Ratio: {measure('Oesophagus, OpenSlide and MONAI', monai_seconds, slide) / ours:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        little, much = (
            measure(f"80,000 × 40,000 with {pieces} mm²", epith_seconds, giant_slide(Path(folder, "slide.tif"), pieces))
            for pieces in (10, 100)
        )
    print(f"Ten times the tissue takes {much / little:.1f} times as long")


if __name__ == "__main__":
    main()
