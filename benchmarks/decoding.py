"""The viewer's 512 px tiles, read cold at every zoom, and the time and memory that a 14,000 px square PNG takes."""

import statistics
import tempfile
import time
from pathlib import Path

import pyvips

from benchmarks.apart import measure
from benchmarks.giant_slide import giant_slide
from benchmarks.mosaic import tissue_mosaic
from epith_core.geometry import Size
from epith_core.images.reader import open_image
from epith_core.images.viewing import viewing_copy
from epith_core.training.folders import data_folder

TILES_A_LEVEL = 12


def report_tiles(path: Path) -> None:
    medians = {}
    for downsample in (1, 2, 4, 8, 16, 32, 64):
        with open_image(path) as image:
            tiles, times = list(image.size.reduced(downsample).box.tiles(512)), []
            for tile in tiles[:: max(1, len(tiles) // TILES_A_LEVEL)]:
                started = time.perf_counter()
                image.read(tile, downsample)
                times.append(time.perf_counter() - started)
        medians[downsample] = round(statistics.median(times) * 1000, 1)
    print(f"{path.name}, ms a tile by downsample: {medians}", flush=True)


def copy_seconds(path: Path) -> float:
    started = time.perf_counter()
    viewing_copy(path, path.with_name("viewing-copy.tif"))
    return time.perf_counter() - started


def main() -> None:
    report_tiles(data_folder() / "slides" / "oesophagus.tiff")
    with tempfile.TemporaryDirectory() as folder:
        report_tiles(giant_slide(Path(folder, "giant.tif")))
        flat = Path(folder, "flat.png")
        pyvips.Image.new_from_array(tissue_mosaic(Size(2000, 2000))).replicate(7, 7).pngsave(flat, compression=1)
        measure("Viewing copy of a 14,000 px square PNG", copy_seconds, flat)
        report_tiles(flat.with_name("viewing-copy.tif"))


if __name__ == "__main__":
    main()
