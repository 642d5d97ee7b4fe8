"""A training set in nnU-Net v2's layout, at one scale."""

import json
import math
import re
import statistics
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from itertools import pairwise, product

import numpy as np

from epith_core.geometry import Box
from epith_core.masks.chunkwise import combine, has_flags, resampled
from epith_core.masks.components import objects
from epith_core.masks.files.png import picture_png
from epith_core.masks.files.writing import OutputFile
from epith_core.masks.labels import LABEL_BY_CODE, Label
from epith_core.masks.mask import UNREVIEWED, is_epithelium, is_known, label_areas, label_codes
from epith_core.masks.raster import Raster
from epith_core.progress import Progress
from epith_core.scale import scale_cells
from epith_core.workspace.exporting.chosen_masks import ChosenMasks
from epith_core.workspace.exporting.selection import Chosen
from epith_core.workspace.exporting.spreadsheet import csv_bytes
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.originals import open_own_source
from epith_core.workspace.images.own_columns import OwnColumns, column_names, own_cells
from epith_core.workspace.training.splits import case_splits

DESCRIPTIONS = ("dataset.json", "splits_final.json", "grades.csv")
LONGEST_SIDE_PX = 4096


@dataclass(frozen=True)
class GradeRow:
    """A row of grades.csv. Its place and scale are the original image's."""

    identifier: str
    image: str
    case: str | None
    cin_grade: str | None
    split: str
    left: int
    top: int
    width: int
    height: int
    working_microns_per_pixel: float
    scale_origin: str


class TrainingSet:
    def __init__(
        self, workspace: Workspace, masks: ChosenMasks, chosen: Sequence[Chosen], microns_per_pixel: float | None
    ) -> None:
        self._workspace, self._masks, self._splits = workspace, masks, case_splits(workspace)
        self._pieces: list[GradeRow] = []
        met = {label for each in chosen if (mask := masks.of(each)[1]) for label in label_areas(mask)}
        # nnU-Net wants no gaps between the values, and the one to ignore last.
        names = ["background", "epithelium", *(label for label in Label if label in met), "ignore"]
        self._values = {name: value for value, name in enumerate(names)}
        self._own_columns: list[OwnColumns | None] = []
        self.microns_per_pixel = microns_per_pixel or statistics.median_low(
            each.image.working_microns_per_pixel * each.image.mask_downsample for each in chosen
        )

    def pieces_of(self, chosen: Chosen, progress: Progress) -> Iterator[list[OutputFile]]:
        """Each piece's labels and picture."""
        image, mask = chosen.image, self._masks.of(chosen)[1]
        assert mask is not None
        split = self._splits[image.id]
        part, downsample = "Ts" if split == "test" else "Tr", self.microns_per_pixel / image.working_microns_per_pixel
        cell_px = downsample / image.mask_downsample
        # nnU-Net reads meaning into dots and underscores, and not every tool of its takes accents.
        plain = re.sub(
            r"[^A-Za-z0-9]+", "-", unicodedata.normalize("NFKD", chosen.stem).encode("ascii", "ignore").decode()
        )
        value_by_code = np.array([self._values.get(label or "", 1) for label in LABEL_BY_CODE], np.uint8)
        boxes = _boxes(mask, cell_px, image.size.reduced(downsample).box)
        with open_own_source(self._workspace, image) as source:
            for number, box in enumerate(boxes, 1):
                progress((number - 1) / len(boxes))
                flags = resampled(mask, box, cell_px)
                if not is_known(flags).any():
                    continue
                identifier = "-".join(filter(None, [plain.strip("-"), f"i{image.id}", f"r{number}" * (len(boxes) > 1)]))
                drawn = value_by_code.take(label_codes(flags)) * is_epithelium(flags)
                labels = np.where(is_known(flags), drawn, np.uint8(self._values["ignore"]))
                yield [
                    OutputFile(f"labels{part}/{identifier}.png", [picture_png(labels)]),
                    OutputFile(f"images{part}/{identifier}_0000.png", [picture_png(source.read(box, downsample))]),
                ]
                place = box.scaled(downsample).intersect(image.size.box)
                details = image.name, image.case, image.grade, split
                self._pieces.append(GradeRow(identifier, *details, *place[:2], *place.size, *scale_cells(image.scale)))
                self._own_columns.append(image.own_columns)

    def descriptions(self) -> Iterator[OutputFile]:
        """The files that describe the pieces written so far."""
        train, validation = (
            [p.identifier for p in self._pieces if p.split == split] for split in ("train", "validation")
        )
        dataset = {
            "channel_names": {"0": "R", "1": "G", "2": "B"},
            "labels": self._values,
            "numTraining": len(train) + len(validation),
            "file_ending": ".png",
            "description": f"Epithelium in H&E, at {self.microns_per_pixel:g} microns per pixel",
            "microns_per_pixel": self.microns_per_pixel,
        }
        yield OutputFile("dataset.json", [json.dumps(dataset, indent=2).encode()])
        yield OutputFile("splits_final.json", [json.dumps([{"train": train, "val": validation}], indent=2).encode()])
        header = [field.name for field in fields(GradeRow)]
        names = column_names(self._own_columns, header)
        rows = (
            [*astuple(row), *own_cells(own, names)] for row, own in zip(self._pieces, self._own_columns, strict=True)
        )
        yield OutputFile("grades.csv", [csv_bytes([*header, *names.values()], rows)])

    @property
    def lacks_validation(self) -> bool:
        return all(piece.split != "validation" for piece in self._pieces)


def _boxes(mask: Raster, cell_px: float, whole: Box) -> list[Box]:
    """A box around each reviewed region, in the training set's grid. One that is too long is cut evenly."""
    regions, boxes = [mask.size.box], []
    if has_flags(mask, UNREVIEWED):
        reviewed = objects(combine(lambda pixels: pixels & UNREVIEWED == 0, mask))
        regions = [reviewed.box(number) for number in range(len(reviewed))]
    for region in regions:
        left, top, right, bottom = region.scaled(1 / cell_px).intersect(whole)
        across, down = (
            np.linspace(start, stop, math.ceil((stop - start) / LONGEST_SIDE_PX) + 1).astype(int).tolist()
            for start, stop in ((left, right), (top, bottom))
        )
        boxes += [Box(x[0], y[0], x[1], y[1]) for y, x in product(pairwise(down), pairwise(across))]
    return boxes
