"""Carries out an export, file by file, into a folder or a zip archive. One bad image does not stop the rest."""

import dataclasses
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from epith_core.errors import InputError
from epith_core.failures import noting_failure
from epith_core.lookahead import started_ahead
from epith_core.masks.files.classes import listed
from epith_core.masks.files.writing import MaskFormat, OutputFile
from epith_core.progress import Progress, Report, progress_of_each, unreported
from epith_core.workspace.exporting.chosen_masks import ChosenMasks
from epith_core.workspace.exporting.crops import CROP_LIST, CropSet
from epith_core.workspace.exporting.manifest import MANIFEST_NAME, Entry, Holds, Subject, manifest_bytes
from epith_core.workspace.exporting.nnunet import DESCRIPTIONS, TrainingSet
from epith_core.workspace.exporting.output_folder import OutputFolder, holds_of_each, write_hashed
from epith_core.workspace.exporting.pictures import masks_of, overlay_of
from epith_core.workspace.exporting.reader_sheet import check_whose, reader_sheet
from epith_core.workspace.exporting.request import CROP_FORMATS, ExportRequest, Format, Source
from epith_core.workspace.exporting.selection import Chosen, select_for
from epith_core.workspace.home import Workspace, storage_errors
from epith_core.workspace.images.originals import replaced_file_notices
from epith_core.workspace.images.scales import estimate_missing

NNUNET_FOLDER = "Dataset501_Epithelium"
OVERLAYS_AT_ONCE = 4
LACKED = {Source.TRUTH: "approved truth", Source.PREDICTION: "prediction", Source.BOTH: "truth or prediction"}
_MASK_FORMATS: dict[Format, MaskFormat] = {Format.PNG: "png", Format.LABELS: "labels", Format.GEOJSON: "geojson"}

Writer = Callable[[Sequence[OutputFile], Holds, Subject], object]
"""Writes files that belong together."""


class Export:
    def __init__(self, workspace: Workspace, request: ExportRequest, report: Report = unreported) -> None:
        self._workspace, self._request, self._report = workspace, request, report
        selection = select_for(workspace, request)
        self._chosen, self._masks = selection.chosen, ChosenMasks(workspace, selection.chosen)
        self.exported = 0
        self.failures: list[str] = []
        left_out = f"Left out for having no {LACKED[request.source]}: {selection.lacking:,}."
        self.notices = [left_out] if selection.lacking else []
        if request.format not in (Format.OVERLAY, Format.NNUNET, *CROP_FORMATS):
            self.notices += replaced_file_notices(workspace, (each.image for each in self._chosen))

    def to_folder(self, path: Path, *, replace: bool = False) -> None:
        with storage_errors(str(path)):
            path.mkdir(parents=True, exist_ok=True)
            folder = OutputFolder(path, replace=replace)
            if self._is_of_read_masks:
                check_whose(folder, self._workspace.sole_reader)
            if self._request.format == Format.NNUNET:
                _make_room_for_training_set(folder)
            elif self._request.format in CROP_FORMATS:
                _make_room_for_crops(folder, Holds(self._request.format))
            else:
                self._chosen = _with_stems_in(folder, self._chosen)
            self._export(folder.write)
            folder.tidy_manifest()

    def to_zip(self, path: Path) -> None:
        prefix = f"{NNUNET_FOLDER}/" if self._request.format == Format.NNUNET else ""
        entries: list[Entry] = []

        def add(file: OutputFile) -> str:
            info = ZipInfo(prefix + file.name, time.localtime()[:6])
            info.compress_type = ZIP_STORED if file.name.endswith(".png") else ZIP_DEFLATED
            info.external_attr = 0o644 << 16
            with archive.open(info, "w", force_zip64=True) as member:
                return write_hashed(file, member)

        def write(files: Sequence[OutputFile], holds: Holds, subject: Subject) -> None:
            for file, file_holds in zip(files, holds_of_each(files, holds), strict=True):
                entries.append(Entry(file.name, add(file), file_holds, subject))

        with storage_errors(), ZipFile(path, "w") as archive:
            self._export(write)
            add(OutputFile(MANIFEST_NAME, [manifest_bytes(entries)]))

    @property
    def _is_of_read_masks(self) -> bool:
        return self._request.source == Source.TRUTH and self._request.format in (Format.AUTO, *_MASK_FORMATS)

    def _export(self, write: Writer) -> None:
        if self._is_of_read_masks and (reader := self._workspace.sole_reader):
            write([reader_sheet(self._workspace, self._request.wanted)], Holds.READING, Subject(stem=reader))
        if not self._chosen:
            return
        if self._request.format == Format.NNUNET:
            self._training_set(write)
        elif self._request.format in CROP_FORMATS:
            self._crops(write)
        elif self._request.format == Format.OVERLAY:
            self._overlays(write)
        else:
            mask_format = _MASK_FORMATS.get(self._request.format)
            holds = Holds.TRUTH if self._request.source == Source.TRUTH else Holds.PREDICTION
            files_of = partial(masks_of, self._workspace, self._masks)
            self._for_each(lambda chosen, _: [list(files_of(chosen, mask_format))], holds, write)

    def _overlays(self, write: Writer) -> None:
        """Draw several overlays at a time, as compressing a picture takes far longer than the rest."""
        with ThreadPoolExecutor(OVERLAYS_AT_ONCE) as threads:
            tasks = (partial(overlay_of, self._workspace, self._masks, chosen) for chosen in self._chosen)
            drawn = started_ahead(threads, tasks, OVERLAYS_AT_ONCE)
            self._for_each(lambda *_: [[next(drawn).result()]], Holds.OVERLAY, write)

    def _training_set(self, write: Writer) -> None:
        self._estimate_scales()
        training_set = TrainingSet(self._workspace, self._masks, self._chosen, self._request.microns_per_pixel)
        self._for_each(training_set.pieces_of, Holds.TRAINING_SET, write)
        write(list(training_set.descriptions()), Holds.TRAINING_SET, Subject())
        self.notices.append(f"The training set is at {training_set.microns_per_pixel:g} µm per pixel.")
        if training_set.lacks_validation:
            self.notices.append(
                "No case is in the validation split, which takes one in ten. Train with the fold “all”."
            )

    def _crops(self, write: Writer) -> None:
        self._estimate_scales()
        crops, holds = CropSet(self._workspace, self._chosen, self._request), Holds(self._request.format)
        self._for_each(crops.files_of, holds, write)
        write([crops.crop_list()], holds, Subject())
        if names := crops.without_crops:
            lack = "room for a tile with enough epithelium" if holds == Holds.TILES else "measurable strip"
            self.notices.append(f"Images with no {lack}: {len(names):,} ({listed(names)}).")
        self.notices.append(f"{holds.capitalize()}: {crops.count:,}, at {crops.microns_per_pixel:g} µm per pixel.")

    def _estimate_scales(self) -> None:
        images = [each.image for each in self._chosen]
        estimate_missing(self._workspace, images, lambda _share, name: self._report(0, name))
        if guessed := sum(not image.scale.is_calibrated for image in images):
            self.notices.append(f"Resized by a magnification or an estimate, for lack of a scale: {guessed:,}.")

    def _for_each(
        self, groups_of: Callable[[Chosen, Progress], Iterable[list[OutputFile]]], holds: Holds, write: Writer
    ) -> None:
        names = [each.image.name for each in self._chosen]
        for chosen, progress in zip(self._chosen, progress_of_each(self._report, names), strict=True):
            with noting_failure(self.failures, chosen.image.name):
                for files in groups_of(chosen, progress):
                    write(files, holds, Subject(chosen.image.name, chosen.image.content_hash, chosen.stem))
                self.exported += 1


def _with_stems_in(folder: OutputFolder, chosen: list[Chosen]) -> list[Chosen]:
    def is_about(image_hash: str, subject: Subject) -> bool:
        return subject.image_sha256 == image_hash

    stems = folder.stems_for([(each.stem, partial(is_about, each.image.content_hash)) for each in chosen])
    return [dataclasses.replace(each, stem=stem) for each, stem in zip(chosen, stems, strict=True)]


def _make_room_for_training_set(folder: OutputFolder) -> None:
    """Pieces that are left from another set would be trained on with this one's."""
    pieces = [path.relative_to(folder.path).as_posix() for path in folder.path.glob("imagesT[rs]/*")]
    if not all(map(folder.is_ours, pieces)):
        raise InputError(
            f"{folder.path} already holds a training set that is not as Epith wrote it, "
            "and would be mixed with this one. Name another folder."
        )
    folder.check(DESCRIPTIONS)
    folder.remove_own(Holds.TRAINING_SET)


def _make_room_for_crops(folder: OutputFolder, holds: Holds) -> None:
    """Crops that are left from an earlier export would be trained on with this one's."""
    folder.check([CROP_LIST])
    if folder.is_ours(CROP_LIST) and (earlier := folder.entry_of(CROP_LIST).holds) != holds:
        raise InputError(f"{folder.path} holds {earlier}, which would be mixed with the {holds}. Name another folder.")
    folder.remove_own(holds)
