"""Times `epith export tiles` against histolab on the same tiles: `python -m benchmarks.tiles SLIDE PYTHON`.

PYTHON is an interpreter that has histolab, which needs older libraries than Epith does.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from epith_core.images.reader import open_image

ROUNDS = 3
EPITH = [sys.executable, "-c", "from epith_core.cli import main; main()"]
# histolab is handed the places, so it is not charged for finding them, and it writes no masks.
HISTOLAB = """
import csv, sys
import openslide_bin
from histolab.slide import Slide
from histolab.types import CoordinatePair

path, manifest, out, side, level = *sys.argv[1:4], *map(int, sys.argv[4:])
slide = Slide(path, out)
for row in csv.DictReader(open(manifest, encoding="utf-8-sig")):
    left, top, width = (int(row[name]) for name in ("left", "top", "width"))
    tile = slide.extract_tile(CoordinatePair(left, top, left + width, top + width), (side, side), level=level)
    tile.save(f"{out}/{row['file']}")
"""


def timed(*command: object) -> tuple[float, float]:
    """Seconds by the clock, and of the processors."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(slide: Path, peer: Path, folder: Path, side: int) -> None:
    with open_image(slide) as image:
        microns = image.microns_per_pixel
    ours, theirs = [], []
    for number in range(ROUNDS):
        out, peers = folder / f"epith-{side}-{number}", folder / f"histolab-{side}-{number}"
        ours.append(timed(*EPITH, "export", "tiles", out, "--size", side, "--mpp", microns))
        theirs.append(timed(peer, "-c", HISTOLAB, slide, out / "manifest.csv", peers, side, 0))
    files = pd.read_csv(out / "manifest.csv").file
    difference = max(np.mean(cv2.absdiff(cv2.imread(out / file), cv2.imread(peers / file))) for file in files)
    print(f"{len(files):,} tiles of {side} px, which differ by at most {difference:.2f} of 255 on average")
    for name, times in (("Epith", ours), ("histolab", theirs)):
        print("  {}: {:.1f} s, {:.1f} s of processor time".format(name, *np.median(times, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slide", type=Path)
    parser.add_argument("python", type=Path)
    parser.add_argument("--size", type=int, default=256)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EPITH_HOME"] = f"{folder}/home"
        timed(*EPITH, "import", arguments.slide, "--in-place")
        timed(*EPITH, "predict")
        compare(arguments.slide, arguments.python, Path(folder), arguments.size)


if __name__ == "__main__":
    main()
