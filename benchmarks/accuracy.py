"""The shipped models' scores on the public test splits: `python -m benchmarks.accuracy [MODEL...]`.

Each picture goes through what `epith segment` runs, and its mask is read back from the file.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from benchmarks.magnification import shown_at
from epith_core.geometry import Size
from epith_core.inference.predict import cached_model
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import read_mask
from epith_core.masks.mask import is_epithelium, is_known
from epith_core.masks.metrics import Confusion, confusion
from epith_core.masks.raster import Raster
from epith_core.networks.shipped import SHIPPED_MODELS
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.samples import Sample
from epith_core.training.scoring import mean_of, shares_marked
from epith_core.workspace.segmenting import SegmentOptions, model_file, segment_file

SETS = ("squamous", "skin-pas", "colon-ebhi", "colon-glas", "lung-wsss4luad")
KINDS = {"squamous": "squamous", "skin-pas": "squamous", "colon-ebhi": "glandular", "colon-glas": "glandular"}
JUNCTION = "cervix-openstax-haymanj_x0_y0.jpg"
"""The one picture of the squamous set that also has columnar epithelium."""
LEAST_EPITHELIUM = 0.02
INKS = ((0.25, 0.3, 0.85), (0.2, 0.6, 0.3), (0.85, 0.2, 0.25), (0.16, 0.15, 0.16))
"""The share of red, green and blue that a blue, a green, a red and a black pen let through."""


def segmented(
    pixels: np.ndarray | Path,
    truth: Raster,
    model: Path,
    microns_per_pixel: float | None,
    *,
    squamous_only: bool = False,
) -> Confusion:
    with tempfile.TemporaryDirectory() as out:
        path = pixels if isinstance(pixels, Path) else Path(out, "picture.png")
        if not isinstance(pixels, Path):
            cv2.imwrite(path, pixels[..., ::-1])
        options = SegmentOptions(model, Path(out), microns_per_pixel, squamous_only=squamous_only)
        written = segment_file(path, "a", options).mask_file
        return confusion(read_mask(written, MaskGrid(truth.size, 1)), truth)


def without_scale(sample: Sample, model: Path, microns_per_pixel: float | None) -> Confusion:
    """The picture is first resampled to that scale, if one is named."""
    pixels = shown_at(sample, microns_per_pixel or sample.microns_per_pixel)
    flags = cv2.resize(sample.mask.read(), Size(*pixels.shape[1::-1]), interpolation=cv2.INTER_NEAREST_EXACT)
    return segmented(pixels, Raster.from_array(flags), model, None)


def inked(sample: Sample, model: Path) -> Iterator[Confusion]:
    """With a pen's stroke, a quarter of the picture wide, across it."""
    pixels = shown_at(sample, sample.microns_per_pixel)
    rows, columns = np.indices(pixels.shape[:2])
    distance = np.abs(rows / len(pixels) - 0.4 - 0.2 * columns / pixels.shape[1])
    cover = ((0.15 - distance) / 0.05).clip(0, 1)[..., None]
    for ink in INKS:
        yield segmented(
            (pixels * np.array(ink) ** cover).astype(np.uint8), sample.mask, model, sample.microns_per_pixel
        )


def epithelium_share(sample: Sample) -> float:
    flags = sample.mask.read()
    return float(is_epithelium(flags)[is_known(flags)].mean())


def report(model_name: str, set_name: str, folder: Path, most: int | None) -> None:
    model, samples = model_file(model_name), read_folder(folder)
    shares = {name: epithelium_share(each) for name, each in samples.items()}
    scored = [name for name, share in shares.items() if share > LEAST_EPITHELIUM]
    scored, empty = scored[:: -(-len(scored) // (most or len(scored)))], [name for name in shares if not shares[name]]

    def as_it_is(names: list[str], **options: bool) -> list[Confusion]:
        return [
            segmented(folder / "images" / n, samples[n].mask, model, samples[n].microns_per_pixel, **options)
            for n in names
        ]

    def row(what: str, figure: str) -> None:
        print(f"| {model_name} | {set_name} | {what} | {figure} |", flush=True)

    plain = as_it_is(scored)
    row(f"Jaccard, Dice ({len(scored)})", f"{mean_of('jaccard', plain):.3f}, {mean_of('dice', plain):.3f}")
    if set_name == "squamous":
        for look, scale in (("as it is", None), ("at ×40", 0.25), ("at ×5", 2.0)):
            results = [without_scale(samples[name], model, scale) for name in scored]
            row(f"Jaccard with no scale, {look}", f"{mean_of('jaccard', results):.3f}")
    if empty:
        row(f"Marked with no epithelium, worst ({len(empty)})", f"{max(shares_marked(as_it_is(empty))):.1%}")
        marked = shares_marked(each for name in empty for each in inked(samples[name], model))
        row(f"The same under ink ({len(marked)})", f"{max(marked):.1%}")
    if set_name in KINDS and cached_model(model).card.tells_kinds:
        if KINDS[set_name] == "squamous":
            pairs = zip(scored, plain, as_it_is(scored, squamous_only=True), strict=True)
            lost = {name: mean_of("jaccard", [whole]) - mean_of("jaccard", [part]) for name, whole, part in pairs}
            if JUNCTION in lost:
                row("Jaccard lost with --only squamous, at the junction (1)", f"{lost.pop(JUNCTION):.3f}")
            row(f"Jaccard lost with --only squamous ({len(lost)})", f"{fmean(lost.values()):.3f}")
        else:
            results = as_it_is(scored + empty, squamous_only=True)
            marked = [(each.tp + each.fp) / sum(each) for each in results]
            row(
                f"Area marked with --only squamous, mean and worst ({len(marked)})",
                f"{fmean(marked):.1%}, {max(marked):.1%}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(SHIPPED_MODELS))
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--split", default="test")
    parser.add_argument("--most", type=int, help="pictures of each set")
    arguments = parser.parse_args()
    print("| Model | Set | Figure (pictures) | |\n|---|---|---|---|")
    for model in arguments.models:
        for name in arguments.sets:
            report(model, name, data_folder() / name / arguments.split, arguments.most)


if __name__ == "__main__":
    main()
