"""The public sets that the shipped models learn from, and their credits."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path

from epith_core.images.reader import open_image
from epith_core.masks.raster import Raster
from epith_core.training.folders import data_folder, read_folder, read_unlabelled
from epith_core.training.samples import Sample

SHARES = {
    "squamous": 0.33,
    "colon-ebhi": 0.21,
    "no-epithelium": 0.11,
    "mixed-epithelia": 0.13,
    "lung-wsss4luad": 0.10,
    "oral-ocdc": 0.04,
    "breast-bcss": 0.04,
}
"""How often each set is drawn. colon-glas and skin-pas are absent, as their terms do not allow shipping."""
UNLABELLED_EMPTY_SHARE, TAUGHT_SHARE, SLIDE_SHARE = 0.04, 0.4, 0.04
SLIDE_DOWNSAMPLE = 4
VALIDATION_CASES = ("EAS22", "eosinophilic-esophagitis", "endometrial-polyp", "fibrosis")
"""Skin, squamous mucosa, glands and stroma that a first stage does not see, so that choices can rest on them."""
CREDITS = (
    "Trained on H&E pictures from the Pathology Atlas (MIT), whose masks are model-labelled and were checked by no "
    "pathologist; EBHI-Seg (Shi et al. 2023, CC BY 4.0); WSSS4LUAD (Han et al. 2022, CC BY 4.0); OCDC (Freire et al. "
    "2022, CC BY 4.0); and BCSS (Amgad et al. 2019, CC0). It saw no cervical tissue, and no cervical cohort has "
    "validated it. For research, not diagnosis."
)
MODEL_LABELS = Path(__file__).with_name("model_labels.csv")
"""Each picture's kind of epithelium, or "none". A model chose them from the diagnosis and the picture's look."""


def training_samples() -> list[Sample]:
    """Every training split, and the unlabelled pictures that have no epithelium."""
    empty = [replace(each, kind=None) for each in _unlabelled_samples("none")]
    return _labelled_samples() + weighted("unlabelled", empty, UNLABELLED_EMPTY_SHARE)


def samples_for_a_teacher() -> list[Sample]:
    """The unlabelled pictures of a known kind, and the oesophagus slide. Their masks are blank.

    The rest show such things as kidney and the stomach's deep glands, which teacher and student both miss.
    """
    path = data_folder() / "slides" / "oesophagus.tiff"
    with open_image(path) as image:
        blank, microns_per_pixel = Raster(image.size.reduced(SLIDE_DOWNSAMPLE)), image.microns_per_pixel
    assert microns_per_pixel
    slide = Sample(partial(open_image, path), blank, SLIDE_DOWNSAMPLE, microns_per_pixel, path.stem, kind="squamous")
    pictures = weighted("unlabelled", _unlabelled_samples("squamous", "glandular"), TAUGHT_SHARE)
    return pictures + weighted("slides", [slide], SLIDE_SHARE)


def scale_samples() -> list[Sample]:
    """The training splits, and the unlabelled pictures, whose wide fields show the coarse scales."""
    pictures = read_unlabelled(data_folder() / "unlabelled")
    return _labelled_samples() + weighted("unlabelled", list(pictures.values()), 0.8)


def weighted(set_name: str, samples: list[Sample], share: float) -> list[Sample]:
    """Together they are drawn that share of the time, and a case by the square root of its number of pictures."""
    counts = Counter(each.case for each in samples)
    total = sum(count**0.5 for count in counts.values())
    # Bare case names such as "1008" could be mistaken for a lab's own.
    return [
        replace(each, weight=share / total / counts[each.case] ** 0.5, case=f"{set_name}/{each.case}")
        for each in samples
    ]


def split_for_validation(samples: Iterable[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The samples to train on, and those of the validation cases, whichever set they are in."""
    parts = list[Sample](), list[Sample]()
    for each in samples:
        parts[str(each.case).partition("/")[2] in VALIDATION_CASES].append(each)
    return parts


def _labelled_samples() -> list[Sample]:
    samples = []
    for name, share in SHARES.items():
        samples += weighted(name, _with_kinds(name, read_folder(data_folder() / name / "train")), share)
    return samples


def _unlabelled_samples(*model_labels: str) -> list[Sample]:
    pictures = _with_kinds("unlabelled", read_unlabelled(data_folder() / "unlabelled"))
    return [each for each in pictures if each.kind in model_labels]


def _with_kinds(set_name: str, pictures: Mapping[str, Sample]) -> list[Sample]:
    return [replace(each, kind=_model_label(set_name, name)) for name, each in pictures.items()]


def _model_label(set_name: str, picture: str) -> str | None:
    rows = (row for row in _model_labels() if row["set"] == set_name and fnmatchcase(picture, row["images"]))
    return next((row["epithelium"] for row in rows), None)


@cache
def _model_labels() -> list[dict[str, str]]:
    with MODEL_LABELS.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
