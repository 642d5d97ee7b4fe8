"""The public sets that the shipped models learn from, and their credits."""

from collections import Counter
from dataclasses import replace

from epith_core.training.folders import data_folder, read_folder
from epith_core.training.samples import Sample

SHARES = {
    "squamous": 0.31,
    "colon-ebhi": 0.30,
    "no-epithelium": 0.14,
    "mixed-epithelia": 0.12,
    "lung-wsss4luad": 0.06,
    "oral-ocdc": 0.04,
    "breast-bcss": 0.03,
}
"""How often each set is drawn. colon-glas and skin-pas are absent, as their terms do not allow shipping."""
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
