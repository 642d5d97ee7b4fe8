"""How well the scale is estimated: `python -m benchmarks.magnification [SET/SPLIT...]`.

Each picture is resampled to look as it would from other objectives, and the estimate is divided by the truth.
"""

import argparse
import time

import cv2
import numpy as np

from epith_core.images.pyramid import ArrayImage
from epith_core.images.rgb import Pixels
from epith_core.inference.magnification import estimate_microns_per_pixel
from epith_core.training.folders import data_folder, read_unlabelled
from epith_core.training.samples import Sample

SHOWN_AT = (0.2, 0.5, 1.0, 2.0, 5.0)
SETS = ("squamous/test", "colon-glas/test", "skin-pas/test", "colon-ebhi/test", "lung-wsss4luad/test")


def shown_at(sample: Sample, microns_per_pixel: float) -> Pixels:
    with sample.open_image() as image:
        pixels, factor = image.read(image.size.box), sample.microns_per_pixel / microns_per_pixel
    return cv2.resize(
        pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC if factor > 1 else cv2.INTER_AREA
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--most", type=int, default=12, help="pictures of each set")
    options, seconds = parser.parse_args(), []
    print("Estimate over truth: median (least to most)")
    print(f"| Set | {' | '.join(f'{each:g} µm/px' for each in SHOWN_AT)} |\n{'|---' * (len(SHOWN_AT) + 1)}|")
    for name in options.sets:
        samples, cells = list(read_unlabelled(data_folder() / name).values()), []
        for truth in SHOWN_AT:
            ratios = []
            for sample in samples[:: -(-len(samples) // options.most)]:
                image, started = ArrayImage(shown_at(sample, truth)), time.perf_counter()
                ratios.append((estimate_microns_per_pixel(image) or np.nan) / truth)
                seconds.append(time.perf_counter() - started)
            known = np.array(ratios)[~np.isnan(ratios)]
            spread = f"{np.median(known):.2f} ({known.min():.2f} to {known.max():.2f})" if len(known) else ""
            cells.append(spread + (f" none for {len(ratios) - len(known)}" if len(known) < len(ratios) else ""))
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    print(f"Median time: {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    main()
