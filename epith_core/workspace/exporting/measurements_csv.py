"""The measurements' CSV, at once or as a job. What has not been measured yet is measured on the way."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from epith_core.grading.table import COLUMNS, rows
from epith_core.masks.files.writing import OutputFile
from epith_core.progress import Report, unreported
from epith_core.scale import SCALE_COLUMNS, scale_cells
from epith_core.store.images import ImageFilter
from epith_core.store.tables import Job
from epith_core.workspace import jobs
from epith_core.workspace.exporting.downloads import offer
from epith_core.workspace.exporting.spreadsheet import csv_bytes
from epith_core.workspace.grading.batch import MeasuringBatch
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import list_images
from epith_core.workspace.images.originals import replaced_file_notices
from epith_core.workspace.images.own_columns import column_names, own_cells
from epith_core.workspace.jobs.lanes import RunningJob


class MeasurementRows(NamedTuple):
    header: list[str]
    rows: list[list[object]]
    failures: list[str]
    notices: list[str]


def export_measurements(
    workspace: Workspace, wanted: ImageFilter, file: Path, report: Report = unreported
) -> tuple[list[str], list[str]]:
    """Returns the failures and the notices."""
    header, lines, failures, notices = measurement_rows(workspace, wanted, report)
    OutputFile(file.name, [csv_bytes(header, lines)]).save_in(file.parent)
    return failures, notices


def measurement_rows(workspace: Workspace, wanted: ImageFilter, report: Report = unreported) -> MeasurementRows:
    images = [each.image for each in list_images(workspace, wanted)]
    batch = MeasuringBatch(workspace, images, report)
    header = [*COLUMNS, *SCALE_COLUMNS, "case", "cin_grade", "piece_grade", "outline"]
    own = column_names((image.own_columns for image in images), header)
    lines = list(_lines(batch, list(own)))
    left_out = f"Left out for having no truth or prediction: {batch.without_outline:,}."
    notices = [left_out] * bool(batch.without_outline) + replaced_file_notices(workspace, images)
    return MeasurementRows([*header, *own.values()], lines, batch.failures, notices)


def queue_measurements(workspace: Workspace, wanted: ImageFilter, title: str) -> Job:
    return jobs.submit(workspace, "export-measurements", title, wanted)


def run_job(workspace: Workspace, job: RunningJob) -> None:
    with workspace.staging() as staging:
        file, wanted = staging / "epith-measurements.csv", msgspec.convert(job.parameters, ImageFilter)
        job.result["failures"], job.result["notices"] = export_measurements(workspace, wanted, file, job.report)
        offer(workspace, job, file)


def _lines(batch: MeasuringBatch, headings: list[str]) -> Iterator[list[object]]:
    for subject, pieces in batch:
        image = subject.image
        for piece in pieces:
            for row in rows(image.name, [piece], image.microns_per_pixel):
                yield [
                    *row.values(),
                    *scale_cells(image.scale),
                    image.case,
                    image.grade,
                    piece.grade,
                    subject.description,
                    *own_cells(image.own_columns, headings),
                ]
