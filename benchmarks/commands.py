"""Times each command, start-up included: `python -m benchmarks.commands FOLDER [--sizes 50 1000 10000]`.

It leaves a workspace of each size in FOLDER, for `benchmarks.screens`.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from epith_core.grading.grades import Grade
from epith_core.training.folders import data_folder

CROP_PX = 128
SIZES = (50, 1000, 10_000)
MOST_OVERLAYS = 1000
"""Each is enlarged to a megapixel, so 10,000 would fill some 10 GB."""


def epith(home: Path, *arguments: object) -> float:
    """The seconds that the command took."""
    environment = {name: value for name, value in os.environ.items() if name != "EPITH_DATABASE_URL"}
    command = [Path(sys.executable).with_name("epith"), *map(str, arguments)]
    started = time.perf_counter()
    subprocess.run(command, env=environment | {"EPITH_HOME": str(home)}, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def write_cohort(folder: Path, count: int) -> None:
    """Small crops of real colon, so that what each image costs apart from its pixels shows. The grades are made up."""
    source, random = data_folder() / "colon-ebhi" / "test", np.random.default_rng(0)
    pictures = sorted((source / "images").iterdir())
    (folder / "masks").mkdir(parents=True)
    lines = ["image,case,cin_grade,microns_per_pixel"]
    for number in range(count):
        turn, place = divmod(number, len(pictures))
        pixels = cv2.imread(pictures[place])
        mask = cv2.imread(source / "masks" / f"{pictures[place].stem}.png", cv2.IMREAD_GRAYSCALE)
        crop = np.s_[2 * turn : 2 * turn + CROP_PX, turn : turn + CROP_PX]
        cv2.imwrite(folder / f"crop-{number}.jpg", pixels[crop])
        cv2.imwrite(folder / "masks" / f"crop-{number}.png", mask[crop])
        lines.append(f"crop-{number},{number // 3},{random.choice(list(Grade)[:4])},1.5")
    (folder / "labels.csv").write_text("\n".join(lines))


def time_cohort(folder: Path, count: int) -> dict[str, float]:
    home, scratch = folder / f"workspace-{count}", folder / f"scratch-{count}"
    write_cohort(scratch / "cohort", count)
    commands = {
        "import": ["import", scratch / "cohort", "--labels", scratch / "cohort" / "labels.csv"],
        "predict": ["predict"],
        "export metrics": ["export", "metrics", scratch / "metrics.csv"],
        "export images, measuring them": ["export", "images", scratch / "images.csv"],
        "export cases, once measured": ["export", "cases", scratch / "cases.csv"],
        **{
            f"export masks, {kind}": ["export", "masks", scratch / kind, "--format", kind]
            for kind in ("png", "geojson", "overlay", "nnunet")
        },
        "backup": ["backup", scratch / "backup"],
    }
    if count > MOST_OVERLAYS:
        del commands["export masks, overlay"]
    seconds = {label: epith(home, *arguments) for label, arguments in commands.items()}
    seconds["restore"] = epith(scratch / "restored", "restore", scratch / "backup")
    shutil.rmtree(scratch)
    return seconds


def time_single_files(folder: Path) -> dict[str, float]:
    home, out, data = folder / "workspace-slide", folder / "masks", data_folder()
    picture = data / "squamous" / "test" / "images" / "fistula_x26132_y20200.jpg"
    mask, slide = out / f"{picture.stem}_mask.png", data / "slides" / "oesophagus.tiff"
    commands = {
        "--help": ["--help"],
        "segment, a picture": ["segment", picture, "--mpp", 0.81, "--out", out],
        "score": ["score", mask, data / "squamous" / "test" / "masks" / f"{picture.stem}.png"],
        "measure": ["measure", picture, "--mask", mask, "--mpp", 0.81],
        "segment, the slide": ["segment", slide, "--out", out],
        "import, the slide": ["import", slide],
        "predict, the slide": ["predict"],
        "export its outlines": ["export", "masks", out, "--format", "geojson", "--source", "prediction"],
        "export its measurements": ["export", "measurements", out / "measurements.csv"],
    }
    return {label: epith(home, *arguments) for label, arguments in commands.items()}


def print_table(columns: dict[str, dict[str, float]]) -> None:
    print(f"| Seconds | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for label in next(iter(columns.values())):
        cells = (f"{column[label]:.2f}" if label in column else "" for column in columns.values())
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=SIZES)
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    folder.mkdir(parents=True)
    print_table({"one file": time_single_files(folder)})
    if arguments.sizes:
        print_table({f"{count:,} images": time_cohort(folder, count) for count in arguments.sizes})


if __name__ == "__main__":
    main()
