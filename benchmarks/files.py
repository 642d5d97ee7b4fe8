"""Times the mask operations and mask files: `python -m benchmarks.files`."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from epith_core.geometry import Size
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import read_mask
from epith_core.masks.files.writing import mask_files
from epith_core.masks.mask import count_differences
from epith_core.masks.metrics import boundary_distances, confusion
from epith_core.masks.probability import ProbabilityMap
from epith_core.masks.raster import Raster
from epith_core.masks.settings import OutlineSettings

CELL_PX = 8


def report(label: str, work: Callable[[], object], repeats: int = 1) -> None:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    print(f"{label:50}{statistics.median(seconds) * 1000:10,.0f} ms")


def ragged_probability(size: Size, tissue_share: float) -> ProbabilityMap:
    """Blobs a few hundred pixels wide with noisy edges, on that share of the image."""
    random, cells = np.random.default_rng(0), size.reduced(CELL_PX)

    def noise(grain: int) -> np.ndarray:
        coarse = random.standard_normal(cells.reduced(grain).box.shape, np.float32)
        return cv2.resize(coarse, cells, interpolation=cv2.INTER_CUBIC)

    tissue = noise(400)
    values = np.clip(110 + 300 * noise(30) + 45 * noise(2), 0, 255) * (tissue >= np.quantile(tissue, 1 - tissue_share))
    return ProbabilityMap(Raster.from_array(values.astype(np.uint8)), CELL_PX)


def time_masks(size: Size, tissue_share: float, repeats: int, folder: Path) -> None:
    print(f"{size.width:,} × {size.height:,} mask pixels, {tissue_share:.0%} tissue")
    probability, grid = ragged_probability(size, tissue_share), MaskGrid(size)
    mask, other = (outline_mask(probability, size, 1, 1.0, OutlineSettings(level)) for level in (0.5, 0.3))
    report("  threshold and clean up", lambda: outline_mask(probability, size, 1, 1.0, OutlineSettings()), repeats)
    report("  overlap metrics", lambda: confusion(mask, other), repeats)
    report("  boundary distances", lambda: boundary_distances(mask, other), repeats)
    for kind, name in (("geojson", "a.geojson"), ("png", "a_mask.png")):
        read: list[Raster] = []
        report(f"  write {kind}", lambda kind=kind: next(mask_files("a", mask, grid, kind)).save_in(folder), repeats)
        report(f"  read {kind}", lambda name=name, read=read: read.append(read_mask(folder / name, grid)), repeats)
        assert count_differences(read[0], mask) == 0


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        time_masks(Size(2000, 2000), 1.0, 9, Path(folder))
        time_masks(Size(40_000, 20_000), 0.07, 1, Path(folder))


if __name__ == "__main__":
    main()
