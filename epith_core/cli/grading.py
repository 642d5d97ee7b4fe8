"""`epith measure`, `epith train-grader` and `epith export measurements`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from epith_core.cli.class_options import class_options
from epith_core.cli.console import finish, mpp_option, progress_bar, replace_option, warn_of_doubtful_scales
from epith_core.cli.exporting import filter_options
from epith_core.masks.files.classes import ClassRoles
from epith_core.scale import SCALE_COLUMNS, Scale, describe_scale, scale_cells

if TYPE_CHECKING:
    from epith_core.store.images import ImageFilter


@click.command()
@click.argument("image", type=click.Path(path_type=Path))
@click.option("--mask", required=True, metavar="MASK", type=click.Path(path_type=Path), help="A mask or outlines.")
@mpp_option
@click.option("--linings", is_flag=True, help="Measure single-layered linings too.")
@click.option("--glands", is_flag=True, help="Measure epithelium that is labelled glandular too.")
@class_options
def measure(image: Path, mask: Path, mpp: float | None, linings: bool, glands: bool, roles: ClassRoles) -> None:
    """Print the thickness and nuclear measures of the epithelium as CSV, a row a segment. Nothing is stored.

    What is not measurable or left out is reported on standard error.
    """
    from epith_core.grading.measurements import PieceStatus
    from epith_core.grading.table import COLUMNS, rows
    from epith_core.workspace.exporting.spreadsheet import write_rows
    from epith_core.workspace.grading.file_measuring import measure_file

    with progress_bar("Measuring") as report:
        pieces, scale = measure_file(image, mask, Scale(mpp), roles, report)
    options = {PieceStatus.LINING: (linings, " (see --linings)"), PieceStatus.GLANDULAR: (glands, " (see --glands)")}
    pieces = [piece.including(*(status for status, (is_on, _) in options.items() if is_on)) for piece in pieces]
    table = [row for row in rows(image.name, pieces, scale.microns_per_pixel) if row["status"] == PieceStatus.MEASURED]
    write_rows(sys.stdout, [[*COLUMNS, *SCALE_COLUMNS], *([*row.values(), *scale_cells(scale)] for row in table)], "\n")

    notes = [] if pieces else [f"{mask.name} marks no epithelium to measure."]
    for piece in pieces:
        place = f"Piece {piece.number}, at x={piece.anchor[0]} y={piece.anchor[1]}"
        if piece.status != PieceStatus.MEASURED:
            hint = options[piece.status][1] if piece.status in options and piece.segments else ""
            notes.append(f"{place}: {piece.status}{hint}.")
            continue
        missing = Counter(segment.status for segment in piece.segments if segment.status != PieceStatus.MEASURED)
        notes += [f"{place}, {count} of {len(piece.segments)} segments: {why}." for why, count in missing.items()]
    if not scale.is_calibrated:
        notes.append(f"{image.name} has no scale ({describe_scale(scale)}), so lengths are in pixels only (see --mpp).")
    for note in notes:
        click.echo(note, err=True)
    warn_of_doubtful_scales([(image.name, scale)])


@click.command("train-grader")
def train_grader() -> None:
    """Train the CIN grader on the workspace's graded images, and print its cross-validation."""
    from epith_core.grading.verdict import figures, verdict
    from epith_core.workspace.grading import grader
    from epith_core.workspace.home import Workspace

    with progress_bar("Training") as report:
        training, failures = grader.train_grader(Workspace.existing(), report)
    validation = training.validation
    if validation.examples:
        click.echo(f"Cross-validated by case, {len(training.cases)} cases. Rows: given. Columns: suggested.")
        for name, counts in [("", validation.scale), *zip(validation.scale, validation.confusion, strict=True)]:
            click.echo(f"{name:<8}" + "".join(f"{count:>8}" for count in counts))
    for name, figure in figures(validation).items():
        click.echo(f"{name}: {figure}")
    click.echo("\n".join([*training.notices, verdict(validation)]))
    finish(failures)


@click.command()
@click.argument("file", metavar="FILE.csv", type=click.Path(dir_okay=False, path_type=Path))
@replace_option
@filter_options
def measurements(file: Path, replace: bool, wanted: ImageFilter) -> None:
    """A row for each segment of epithelium, with its thickness and nuclear measures."""
    from epith_core.workspace.exporting.measurements_csv import export_measurements
    from epith_core.workspace.exporting.output_file import own_output
    from epith_core.workspace.home import Workspace

    workspace = Workspace.existing()
    with own_output(workspace, file, replace=replace), progress_bar("Measuring") as report:
        failures, notices = export_measurements(workspace, wanted, file, report)
    for line in notices:
        click.echo(line)
    finish(failures)
