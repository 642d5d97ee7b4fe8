"""Carries out an export, file by file, into a folder or a zip archive. One bad image does not stop the rest."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from epith_core.errors import InputError
from epith_core.failures import noting_failure
from epith_core.lookahead import started_ahead
from epith_core.masks.files.writing import MaskFormat, OutputFile, unknown_area_files
from epith_core.progress import Report, unreported
from epith_core.workspace.exporting.nnunet import TrainingSet
from epith_core.workspace.exporting.pictures import masks_of, overlay_of
from epith_core.workspace.exporting.request import ExportRequest, Format, Source
from epith_core.workspace.exporting.selection import Chosen, select_for
from epith_core.workspace.home import Workspace, storage_errors
from epith_core.workspace.images.scales import estimate_missing

NNUNET_FOLDER = "Dataset501_Epithelium"
OVERLAYS_AT_ONCE = 4
LACKED = {Source.TRUTH: "approved truth", Source.PREDICTION: "prediction", Source.BOTH: "truth or prediction"}
_MASK_FORMATS: dict[Format, MaskFormat] = {Format.PNG: "png", Format.GEOJSON: "geojson"}


class Export:
    def __init__(self, workspace: Workspace, request: ExportRequest, report: Report = unreported) -> None:
        self._workspace, self._request, self._report = workspace, request, report
        selection = select_for(workspace, request)
        self._chosen = selection.chosen
        self.exported = 0
        self.failures: list[str] = []
        left_out = f"Left out for having no {LACKED[request.source]}: {selection.lacking:,}."
        self.notices = [left_out] if selection.lacking else []

    def to_folder(self, folder: Path) -> None:
        if self._request.format == Format.NNUNET and any(folder.glob("imagesT[rs]/*")):
            raise InputError(
                f"{folder} already holds a training set, which would be mixed with this one. Name another."
            )
        with storage_errors():
            folder.mkdir(parents=True, exist_ok=True)
            for file in self._files():
                file.save_in(folder)
                if file.name.endswith("_mask.png") and "/" not in file.name:
                    # Those of an earlier export would be taken for this mask's.
                    for name in unknown_area_files(file.name.removesuffix("_mask.png")):
                        (folder / name).unlink(missing_ok=True)

    def to_zip(self, path: Path) -> None:
        prefix = f"{NNUNET_FOLDER}/" if self._request.format == Format.NNUNET else ""
        with storage_errors(), ZipFile(path, "w") as archive:
            for file in self._files():
                entry = ZipInfo(prefix + file.name, time.localtime()[:6])
                entry.compress_type = ZIP_STORED if file.name.endswith(".png") else ZIP_DEFLATED
                entry.external_attr = 0o644 << 16
                with archive.open(entry, "w", force_zip64=True) as member:
                    member.writelines(file.content)

    def _files(self) -> Iterator[OutputFile]:
        if not self._chosen:
            return
        if self._request.format == Format.NNUNET:
            yield from self._training_set()
        elif self._request.format == Format.OVERLAY:
            yield from self._overlays()
        else:
            mask_format = _MASK_FORMATS.get(self._request.format)
            yield from self._for_each(partial(masks_of, self._workspace, mask_format=mask_format))

    def _overlays(self) -> Iterator[OutputFile]:
        """Draw several overlays at a time, as compressing a picture takes far longer than the rest."""
        with ThreadPoolExecutor(OVERLAYS_AT_ONCE) as threads:
            tasks = (partial(overlay_of, self._workspace, chosen) for chosen in self._chosen)
            drawn = started_ahead(threads, tasks, OVERLAYS_AT_ONCE)
            yield from self._for_each(lambda _chosen: [next(drawn).result()])

    def _training_set(self) -> Iterator[OutputFile]:
        images = [each.image for each in self._chosen]
        estimate_missing(self._workspace, images, lambda _share, name: self._report(0, name))
        training_set = TrainingSet(self._workspace, self._chosen, self._request.microns_per_pixel)
        yield from self._for_each(training_set.pieces_of)
        yield from training_set.descriptions()
        self.notices.append(f"The training set is at {training_set.microns_per_pixel:g} µm per pixel.")
        if guessed := sum(not image.scale.is_calibrated for image in images):
            self.notices.append(f"Resized by a magnification or an estimate, for lack of a scale: {guessed:,}.")
        if training_set.lacks_validation:
            self.notices.append(
                "No case is in the validation split, which takes one in ten. Train with the fold “all”."
            )

    def _for_each(self, files_of: Callable[[Chosen], Iterable[OutputFile]]) -> Iterator[OutputFile]:
        for done, chosen in enumerate(self._chosen):
            with noting_failure(self.failures, chosen.image.name):
                for file in files_of(chosen):
                    self._report(done / len(self._chosen), chosen.image.name)
                    yield file
                self.exported += 1
