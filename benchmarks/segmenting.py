"""`epith segment` on real pictures: the whole command against loading torch, and each model against `compact`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.commands import epith
from benchmarks.machine import best_seconds, describe
from epith_core.networks.shipped import DEFAULT_MODEL, SHIPPED_MODELS
from epith_core.training.folders import data_folder, read_unlabelled
from epith_core.workspace.segmenting import SegmentOptions, segment_file

PICTURE = "fistula_x26132_y20200.jpg"


def main() -> None:
    print(describe())
    folder = data_folder() / "squamous" / "test"
    samples = read_unlabelled(folder)
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        command = partial(epith, out, "segment", folder / "images" / PICTURE, "--out", out)
        work = {
            "import torch": partial(subprocess.run, [sys.executable, "-c", "import torch"], check=True),
            "epith segment --mpp": partial(command, "--mpp", samples[PICTURE].microns_per_pixel),
            "epith segment, estimating the scale": command,
        }
        times = best_seconds(work, 3)
        for label, seconds in times.items():
            print(f"{label}: {seconds:.2f} s, {seconds / times['import torch']:.2f} times `import torch`", flush=True)

        def segment_all(model: Path) -> None:
            for picture, sample in samples.items():
                segment_file(folder / "images" / picture, "a", SegmentOptions(model, out, sample.microns_per_pixel))

        area_mm2 = sum(each.mask.size.area * each.microns_per_pixel**2 for each in samples.values()) / 1e6
        times = best_seconds({model: partial(segment_all, path) for model, path in SHIPPED_MODELS.items()}, 2)
    for model, seconds in times.items():
        print(f"{model}: {seconds / area_mm2:.3f} s a mm², {seconds / times[DEFAULT_MODEL]:.1f} times {DEFAULT_MODEL}")


if __name__ == "__main__":
    main()
