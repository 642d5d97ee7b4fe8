"""The public sets that the shipped models learn from, and their credits."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from epith_core.images.reader import open_image
from epith_core.images.tissue import find_tissue
from epith_core.masks.mask import UNREVIEWED
from epith_core.masks.raster import Raster
from epith_core.networks.card import content_hash
from epith_core.scale import Scale
from epith_core.training.folders import data_folder, read_folder
from epith_core.training.samples import Sample

SHARES = {
    "squamous": 0.40,
    "colon-ebhi": 0.20,
    "no-epithelium": 0.14,
    "mixed-epithelia": 0.13,
    "lung-wsss4luad": 0.06,
    "oral-ocdc": 0.04,
    "breast-bcss": 0.03,
}
"""How often each set is drawn. colon-glas and skin-pas are absent, as their terms do not allow shipping."""
UNLABELLED_SHARE = 0.05
CREDITS = (
    "Trained on H&E pictures from the Pathology Atlas (MIT), whose masks are model-labelled and were checked by no "
    "pathologist; EBHI-Seg (Shi et al. 2023, CC BY 4.0); WSSS4LUAD (Han et al. 2022, CC BY 4.0); OCDC (Freire et al. "
    "2022, CC BY 4.0); and BCSS (Amgad et al. 2019, CC0). It saw no cervical tissue, and no cervical cohort has "
    "validated it. For research, not diagnosis."
)


def training_samples() -> list[Sample]:
    """Every training split. Within a set, a case is drawn by the square root of its number of pictures."""
    samples = []
    for name, share in SHARES.items():
        pictures = read_folder(data_folder() / name / "train").values()
        counts = Counter(each.case for each in pictures)
        total = sum(count**0.5 for count in counts.values())
        # Bare case names such as "1008" could be mistaken for a lab's own.
        samples += [
            replace(each, weight=share / total / counts[each.case] ** 0.5, case=f"{name}/{each.case}")
            for each in pictures
        ]
    return samples


def unlabelled_slide() -> Sample:
    """The tissue of the oesophagus slide, for a teacher to label."""
    path, downsample = data_folder() / "slides" / "oesophagus.tiff", 16
    with closing(open_image(path)) as slide, ThreadPoolExecutor() as readers:
        microns_per_pixel = Scale(slide.microns_per_pixel).working_microns_per_pixel
        tissue = find_tissue(slide, microns_per_pixel, readers).read(slide.size.reduced(downsample).box, downsample)
    mask = Raster.from_array((tissue == 0) * np.uint8(UNREVIEWED), UNREVIEWED)
    return Sample(
        partial(open_image, path),
        mask,
        downsample,
        microns_per_pixel,
        content_hash=content_hash(path),
        weight=UNLABELLED_SHARE,
        labelled=False,
    )
