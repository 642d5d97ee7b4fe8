"""Dice after a simulated reviewer's strokes: `python -m benchmarks.teach [--split train] [--most N]`.

Each method gets strokes of its own, placed in its own errors, and every method keeps the pixels under them.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.teach_reviewer import LONGEST_UM, WIDEST_UM, Area, add_stroke
from epith_core.images.pyramid import ArrayImage
from epith_core.inference.predict import cached_model, predict
from epith_core.inference.teaching.carrying import Precedent
from epith_core.inference.teaching.correction import Correction, Start
from epith_core.inference.teaching.features import Scenery
from epith_core.inference.teaching.marks import IS_EPITHELIUM
from epith_core.masks.cleanup import outline_mask
from epith_core.masks.mask import is_epithelium, is_known
from epith_core.masks.raster import Bytes2D, Raster
from epith_core.training.folders import data_folder, read_folder
from epith_core.workspace.segmenting import model_file

NESTS = "breast-bcss"
"""Tumours of many small nests. The set has no test split."""
SETS = ("colon-glas", "lung-wsss4luad", "squamous", NESTS)
COUNTS = (0, 1, 3, 5, 10, 20)
FOREST_UM = 4.0
FOREST_SIGMAS = (1, 2, 4, 8)
FOREST_TREES = 50


@dataclass
class Picture:
    scenery: Scenery
    start: Start
    truth: Area
    known: Area

    @cached_property
    def predicted(self) -> Area:
        return is_epithelium(self.start.mask.read())

    def dice(self, shown: Area) -> float:
        shown, truth = shown & self.known, self.truth & self.known
        return 2 * np.count_nonzero(shown & truth) / (np.count_nonzero(shown) + np.count_nonzero(truth))

    def taught(self, marks: Bytes2D, *carried: Precedent) -> Area:
        return is_epithelium(Correction(self.scenery, self.start, Raster.from_array(marks), carried).outline().read())

    def reviewed(
        self, method: Callable[[Bytes2D], Area], count: int, longest_um: float = LONGEST_UM
    ) -> Iterator[tuple[Bytes2D, Area]]:
        """The marks and the outline, before the first stroke and after each."""
        marks, shown = np.zeros(self.truth.shape, np.uint8), self.predicted
        yield marks, shown
        for _ in range(count):
            marks = marks.copy()
            add_stroke(marks, shown, self.truth, self.known, self.scenery.microns_per_pixel, longest_um)
            shown = np.where(marks > 0, marks == IS_EPITHELIUM, method(marks))
            yield marks, shown


def pictures(name: str, split: str, model_path: Path, most: int | None, restain: bool = False) -> Iterator[Picture]:
    """Those that have epithelium; with `most`, a selection spread over the set."""
    model = cached_model(model_path)
    samples = list(read_folder(data_folder() / name / split).values())
    for index in np.unique(np.linspace(0, len(samples) - 1, most or len(samples)).round().astype(int)):
        sample = samples[index]
        flags, microns, opened = sample.mask.read(), sample.microns_per_pixel, sample.open_image()
        source = ArrayImage(opened.read(opened.size.box).take([1, 0, 2] if restain else [0, 1, 2], 2))
        opened.close()
        if (is_epithelium(flags) & is_known(flags)).any():
            probability = predict(source, model, microns).probability
            mask = outline_mask(probability, source.size, 1, microns, model.card.outline)
            start = Start(mask, mask, 1, model.card.outline)
            yield Picture(Scenery(source, model, microns, probability), start, is_epithelium(flags), is_known(flags))


def forest_on(picture: Picture) -> Callable[[Bytes2D], Area]:
    """A pixel classifier after QuPath's and ilastik's. Until it has seen both classes, the prediction stands."""
    from sklearn import set_config
    from sklearn.ensemble import RandomForestClassifier

    set_config(assume_finite=True, skip_parameter_validation=True)
    source, downsample = picture.scenery.source, FOREST_UM / picture.scenery.microns_per_pixel
    grid = source.size.reduced(downsample)
    features = _colour_and_texture(source.read(grid.box, downsample).astype(np.float32))
    to_grid = np.array([[1, 0, 0.5], [0, 1, 0.5]]) / downsample - [0, 0, 0.5]

    def classify(marks: Bytes2D) -> Area:
        rows, columns = np.nonzero(marks)
        cells = (rows // downsample * grid.width + columns // downsample).astype(int)
        cells, labels = np.divmod(np.unique(2 * cells + (marks[rows, columns] == IS_EPITHELIUM)), 2)
        if labels.all() or not labels.any():
            return picture.predicted
        forest = RandomForestClassifier(FOREST_TREES, class_weight="balanced", random_state=0)
        votes = forest.fit(features[cells], labels).predict_proba(features)[:, 1].reshape(grid.box.shape)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        votes = cv2.GaussianBlur(votes.astype(np.float32), (0, 0), 2)
        return cv2.warpAffine(votes, to_grid, source.size, flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0.5

    return classify


def _colour_and_texture(rgb: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each channel and scale: the mean, the deviation, the gradient, and the Hessian's two eigenvalues."""
    layers = [rgb]
    for sigma in FOREST_SIGMAS:
        mean, mean_square = (cv2.GaussianBlur(each, (0, 0), sigma) for each in (rgb, rgb * rgb))
        x, y, xx, yy, xy = (cv2.Sobel(mean, -1, *order) for order in ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1)))
        spread = np.hypot(xx - yy, 2 * xy)
        layers += [mean, np.sqrt(np.abs(mean_square - mean * mean)), np.hypot(x, y), xx + yy + spread, xx + yy - spread]
    return np.concatenate(layers, 2).reshape(-1, 3 * len(layers))


METHODS: dict[str, Callable[[Picture], Iterator[tuple[Bytes2D, Area]]]] = {
    "Teach": lambda picture: picture.reviewed(picture.taught, 10),
    "Dabs": lambda picture: picture.reviewed(picture.taught, 10, WIDEST_UM),
    "Brush": lambda picture: picture.reviewed(lambda _: picture.predicted, 20),
    "Forest": lambda picture: picture.reviewed(forest_on(picture), 20),
}


def report(name: str, chosen: Iterator[Picture], methods: list[str], carries: bool) -> None:
    curves: dict[str, list[list[float]]] = {method: [] for method in methods}
    carried, gains = None, []
    for picture in chosen:
        if carried is not None:
            unmarked = np.zeros(picture.truth.shape, np.uint8)
            gains.append([picture.dice(each) for each in (picture.predicted, picture.taught(unmarked, carried))])
        for method, scores in curves.items():
            marks, outlines = zip(*METHODS[method](picture), strict=True)
            scores.append([picture.dice(outlines[count]) if count < len(outlines) else np.nan for count in COUNTS])
            if carries and method == "Teach" and marks[-1].any():
                carried = Precedent.of(picture.scenery, *map(Raster.from_array, (outlines[-1], marks[-1])), 1)
    for method, scores in curves.items():
        means = np.mean(scores, 0)
        figures = " | ".join("" if np.isnan(mean) else f"{mean:.3f}" for mean in means)
        left = (1 - means[COUNTS.index(10)]) / (1 - means[0])
        print(f"| {name} ({len(scores)}) | {method} | {figures} | {left:.0%} |", flush=True)
    if gains:
        before, after = np.transpose(gains)
        change = f"{before.mean():.3f} to {after.mean():.3f}; {np.mean(after > before):.0%} of pictures gain"
        print(f"{name}, with only the previous picture's lesson: {change}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--split", default="test")
    parser.add_argument("--most", type=int, help="pictures of each set")
    parser.add_argument("--methods", nargs="+", default=["Teach", "Brush", "Forest"], choices=list(METHODS))
    parser.add_argument("--carry", action="store_true", help="also score each lesson on the next picture")
    parser.add_argument("--restain", action="store_true", help="swap red and green, as a stain that no model knows")
    arguments = parser.parse_args()
    print(f"| Set | Method | {' | '.join(map(str, COUNTS))} | Error left after 10 |\n{'|---' * (len(COUNTS) + 3)}|")
    for name in arguments.sets:
        split = "train" if name == NESTS else arguments.split
        chosen = pictures(name, split, model_file(arguments.model), arguments.most, arguments.restain)
        report(name, chosen, arguments.methods, arguments.carry)


if __name__ == "__main__":
    main()
