"""Tiles or straightened segments for training a classifier, and the table that lists them."""

import statistics
from collections.abc import Iterator, Sequence

from epith_core.geometry import Box
from epith_core.grading.grades import worst
from epith_core.grading.straightening import straightened
from epith_core.images.source import ImageSource
from epith_core.masks.files.classes import EPITHELIUM_CLASS
from epith_core.masks.files.png import picture_png
from epith_core.masks.files.writing import OutputFile
from epith_core.masks.labels import Label
from epith_core.masks.mask import label_areas
from epith_core.progress import Progress
from epith_core.scale import SCALE_COLUMNS, scale_cells
from epith_core.store.rasters import load_raster
from epith_core.workspace.exporting.request import ExportRequest, Format
from epith_core.workspace.exporting.selection import Chosen
from epith_core.workspace.exporting.spreadsheet import csv_bytes
from epith_core.workspace.exporting.tiles import IMAGES, MASKS, Crop, Tiler
from epith_core.workspace.grading.measuring import Outlined, outlined
from epith_core.workspace.grading.pieces import ruled_pieces
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.originals import open_own_source
from epith_core.workspace.images.own_columns import column_names, own_cells
from epith_core.workspace.training.splits import case_splits

CROP_LIST = "manifest.csv"
TALLEST_SEGMENT_PX = 8192
_SHARED_COLUMNS = ["file", "image", "case", "split", "label", "label_from", "left", "top", "width", "height"]
_FORMAT_COLUMNS = {
    Format.TILES: ["mask", "epithelium_share", "label_share"],
    Format.SEGMENTS: ["piece", "segment", "basal_side_from"],
}


class CropSet:
    def __init__(self, workspace: Workspace, chosen: Sequence[Chosen], request: ExportRequest) -> None:
        self._workspace, self._request = workspace, request
        self._splits = case_splits(workspace, also=[each.image for each in chosen])
        self.microns_per_pixel = request.microns_per_pixel or statistics.median_low(
            each.image.working_microns_per_pixel for each in chosen
        )
        self._columns = [*_SHARED_COLUMNS, *_FORMAT_COLUMNS[request.format], "crop_microns_per_pixel"]
        self._columns += ["cin_grade", "outline", *SCALE_COLUMNS]
        self._own = column_names((each.image.own_columns for each in chosen), self._columns)
        self._rows: list[list[object]] = []
        self.without_crops: list[str] = []

    @property
    def count(self) -> int:
        return len(self._rows)

    def files_of(self, chosen: Chosen, progress: Progress) -> Iterator[list[OutputFile]]:
        """Each crop's files. A crop is listed once they have been written."""
        image, count_before = chosen.image, self.count
        subject = outlined(self._workspace, image, None if chosen.with_truth else chosen.prediction)
        assert subject is not None
        with self._workspace.database.read() as session:
            mask = load_raster(session, subject.raster_id)
        # Where some stretches are graded, the image's grade is their worst, and says nothing of the others.
        grade = None if worst(label_areas(mask)) else image.grade
        downsample = self.microns_per_pixel / image.working_microns_per_pixel
        with open_own_source(self._workspace, image) as source:
            if self._request.format == Format.TILES:
                settings = self._request.tile_px, self._request.least_epithelium_share
                crops = Tiler(source, mask, image.mask_downsample, downsample, *settings).tiles(progress)
            else:
                crops = self._segments(source, subject, downsample, progress)
            for crop in crops:
                name = f"{chosen.stem}_{crop.name}.png"
                yield [OutputFile(f"{folder}/{name}", [content]) for folder, content in crop.files.items()]
                is_graded = grade and crop.label in (None, Label.SQUAMOUS)
                label = (grade, "image") if is_graded else (crop.label or EPITHELIUM_CLASS, "outline")
                cells = crop.cells | {"mask": f"{MASKS}/{name}"}
                self._rows.append(
                    [
                        *(f"{IMAGES}/{name}", image.name, image.case, self._splits[image.id], *label),
                        *(*crop.place[:2], *crop.place.size),
                        *(cells[column] for column in _FORMAT_COLUMNS[self._request.format]),
                        *(self.microns_per_pixel, image.grade, subject.description, *scale_cells(image.scale)),
                        *own_cells(image.own_columns, self._own),
                    ]
                )
        if self.count == count_before:
            self.without_crops.append(image.name)

    def crop_list(self) -> OutputFile:
        return OutputFile(CROP_LIST, [csv_bytes([*self._columns, *self._own.values()], self._rows)])

    def _segments(
        self, source: ImageSource, subject: Outlined, downsample: float, progress: Progress
    ) -> Iterator[Crop]:
        pieces = ruled_pieces(self._workspace, subject, lambda share: progress(share / 2))
        segments = [(piece, segment) for piece in pieces for segment in piece.counted]
        for done, (piece, segment) in enumerate(segments):
            progress((1 + done / len(segments)) / 2)
            width = max(1, round(segment.length_px / downsample))
            (picture,) = straightened(source, [segment], width, TALLEST_SEGMENT_PX)
            place = Box.covering(*segment.outline.min(axis=0), *segment.outline.max(axis=0)).intersect(source.size.box)
            cells = {"piece": piece.number, "segment": segment.number, "basal_side_from": piece.basal_evidence}
            name = f"piece{piece.number}_segment{segment.number}"
            yield Crop(name, {IMAGES: picture_png(picture)}, place, segment.label, dict(cells))
