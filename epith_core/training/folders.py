"""Samples from a folder of `images/` and `masks/`, with `ignore/` and `index.csv` if it has them."""

import csv
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from epith_core.errors import InputError
from epith_core.images.reader import PICTURE_SUFFIXES, open_image
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import flagged, open_mask, read_mask
from epith_core.masks.mask import IGNORED
from epith_core.masks.raster import Raster
from epith_core.networks.card import content_hash
from epith_core.scale import ASSUMED_MICRONS_PER_PIXEL
from epith_core.training.samples import Sample


def data_folder() -> Path:
    """Where the public sets are."""
    return Path(os.environ.get("EPITH_DATA", "../shared/data"))


def read_folder(folder: Path, microns_per_pixel: float = ASSUMED_MICRONS_PER_PIXEL) -> dict[str, Sample]:
    """By file name. The index's columns are `image` and any of `case`, `microns_per_pixel` and `cin_grade`."""
    masks, ignored = (_by_stem(folder / part) for part in ("masks", "ignore"))
    samples = read_unlabelled(folder, microns_per_pixel)
    for name, sample in samples.items():
        stem, grid = Path(name).stem, MaskGrid(sample.mask.size)
        if stem not in masks:
            raise InputError(f"{name} has no mask of the same name in {folder / 'masks'}.")
        mask = read_mask(masks[stem], grid)
        if stem in ignored:
            mask = flagged(mask, open_mask(ignored[stem]), grid, IGNORED)
        samples[name] = replace(sample, mask=mask)
    return samples


def read_unlabelled(folder: Path, microns_per_pixel: float = ASSUMED_MICRONS_PER_PIXEL) -> dict[str, Sample]:
    """As `read_folder`, but every mask is blank."""
    images = _by_stem(folder / "images")
    if not images:
        raise InputError(f"{folder} has no pictures in a folder named images.")
    rows: dict[str, dict[str, str]] = {}
    if (folder / "index.csv").exists():
        with (folder / "index.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = {row["image"]: row for row in csv.DictReader(file)}
    samples = {}
    for path in images.values():
        with open_image(path) as image:
            blank = Raster(image.size)
        row = rows.get(path.name, {})
        samples[path.name] = Sample(
            partial(open_image, path),
            blank,
            mask_downsample=1,
            microns_per_pixel=float(row.get("microns_per_pixel") or microns_per_pixel),
            case=row.get("case") or None,
            content_hash=content_hash(path),
            grade=row.get("cin_grade") or None,
        )
    return samples


def _by_stem(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*")) if path.suffix.lower() in PICTURE_SUFFIXES}
