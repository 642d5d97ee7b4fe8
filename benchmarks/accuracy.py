"""The shipped models' scores on the public test splits: `python -m benchmarks.accuracy [MODEL...]`.

Each picture goes through what `epith segment --mpp` runs, and its mask is read back from the file.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import read_mask
from epith_core.masks.metrics import Confusion, confusion
from epith_core.networks.shipped import SHIPPED_MODELS
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.scoring import mean_of, shares_marked, values_of
from epith_core.workspace.segmenting import SegmentOptions, model_file, segment_file

SETS = ("squamous", "skin-pas", "colon-ebhi", "colon-glas", "lung-wsss4luad")


def segment_and_compare(folder: Path, model: Path, scale_error: float = 1.0) -> dict[str, Confusion]:
    results = {}
    with tempfile.TemporaryDirectory() as out:
        for name, sample in read_folder(folder).items():
            options = SegmentOptions(model, Path(out), sample.microns_per_pixel * scale_error)
            written = segment_file(folder / "images" / name, Path(name).stem, options).mask_file
            results[name] = confusion(read_mask(written, MaskGrid(sample.mask.size, 1)), sample.mask)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(SHIPPED_MODELS))
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--split", default="test")
    parser.add_argument("--each", action="store_true", help="also list every picture's Jaccard")
    arguments = parser.parse_args()
    print("| Model | Set | Scale stated | Pictures | Jaccard | Dice | Marked where there is none: mean, worst |")
    print("|---|---|---|---|---|---|---|")
    for model in arguments.models:
        for name in arguments.sets:
            for error in (1, 0.5, 2) if name == "squamous" else (1,):
                by_picture = segment_and_compare(data_folder() / name / arguments.split, model_file(model), error)
                results = list(by_picture.values())
                marked = shares_marked(results)
                print(
                    f"| {model} | {name} | ×{error:g} | {len(values_of('jaccard', results))} "
                    f"| {mean_of('jaccard', results):.3f} | {mean_of('dice', results):.3f} "
                    f"| {f'{fmean(marked):.1%}, {max(marked):.1%} of {len(marked)}' if marked else ''} |",
                    flush=True,
                )
                if arguments.each:
                    print(*(f"{picture} {each.scores()['jaccard']}" for picture, each in by_picture.items()), sep="\n")


if __name__ == "__main__":
    main()
