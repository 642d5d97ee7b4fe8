"""`epith export`."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from epith_core.cli.console import finish, progress_bar, replace_option
from epith_core.grading.grades import Grade

if TYPE_CHECKING:
    from epith_core.store.images import ImageFilter
    from epith_core.workspace.exporting.request import ExportRequest


def _own_values(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> tuple[tuple[str, tuple[str, ...]], ...]:
    values: dict[str, list[str]] = {}
    for heading, _, value in (text.partition("=") for text in given):
        if not (heading.strip() and value.strip()):
            raise click.BadParameter("Write COLUMN=VALUE, such as HPV=16.")
        values.setdefault(heading.strip(), []).append(value.strip())
    return tuple((heading, tuple(each)) for heading, each in values.items())


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a `wanted` argument."""

    @click.option("--search", default="", metavar="TEXT", help="Only images with this in their name or case.")
    @click.option("--status", multiple=True, type=click.Choice(["new", "predicted", "draft", "approved", "disputed"]))
    @click.option("--grade", multiple=True, type=click.Choice(list(map(str, Grade)), case_sensitive=False))
    @click.option(
        "--where", multiple=True, callback=_own_values, metavar="COLUMN=VALUE", help="Only these, by a column of yours."
    )
    @wraps(command)
    def filtered(search: str, status: tuple[str, ...], grade: tuple[str, ...], where: Any, **options: Any) -> None:
        from epith_core.store.images import ImageFilter, ImageStatus

        command(wanted=ImageFilter(search, tuple(map(ImageStatus, status)), grade, own_values=where), **options)

    return filtered


@click.group()
def export() -> None:
    """Write the workspace's results to files."""


@export.command()
@click.argument("file", metavar="FILE.csv", type=click.Path(dir_okay=False, path_type=Path))
@replace_option
@filter_options
def metrics(file: Path, replace: bool, wanted: ImageFilter) -> None:
    """A row for each image and model, with its grade and scores."""
    from epith_core.masks.files.writing import OutputFile
    from epith_core.workspace.exporting.metrics_csv import metrics_csv
    from epith_core.workspace.exporting.output_file import own_output
    from epith_core.workspace.home import Workspace

    workspace = Workspace.existing()
    with own_output(workspace, file, replace=replace):
        OutputFile(file.name, [metrics_csv(workspace, wanted)]).save_in(file.parent)


@export.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["png", "labels", "geojson", "overlay", "nnunet"]),
    help="By default, png for a picture and geojson for a slide. labels is a png with a value for each label.",
)
@click.option(
    "--source",
    type=click.Choice(["truth", "prediction", "both"]),
    help="By default the approved truth; an overlay shows both.",
)
@click.option("--model", metavar="M", help="Whose predictions; by default the current model's.")
@click.option(
    "--mpp", type=float, metavar="X", help="Microns per pixel of a training set; by default its masks' median."
)
@click.option("--reader", metavar="NAME", help="This reader's own masks and grades, in place of the truth.")
@replace_option
@filter_options
def masks(
    folder: Path,
    format_name: str | None,
    source: str | None,
    model: str | None,
    mpp: float | None,
    reader: str | None,
    replace: bool,
    wanted: ImageFilter,
) -> None:
    """Masks, QuPath outlines, overlay pictures, or a training set for nnU-Net."""
    from epith_core.workspace.exporting.request import SOURCES, ExportRequest, Format, Source

    chosen = Format(format_name or Format.AUTO)
    usual = Source.PREDICTION if model and chosen != Format.OVERLAY else SOURCES[chosen][0]
    request = ExportRequest(chosen, Source(source or usual), wanted, model, mpp)
    export_to_folder(request, folder, replace=replace, reader=reader)


def export_to_folder(request: ExportRequest, folder: Path, *, replace: bool, reader: str | None = None) -> None:
    from epith_core.workspace.exporting.exporter import Export
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.readings.people import reader_names
    from epith_core.workspace.readings.study import readings_of

    workspace = readings_of(Workspace.existing(), reader)
    if reader is not None and workspace.sole_reader not in (readers := reader_names(workspace.unblinded)):
        raise click.BadParameter(
            f"{reader} has no readings. These have: {', '.join(readers) or 'nobody'}.", param_hint="--reader"
        )
    with progress_bar("Exporting") as report:
        work = Export(workspace, request, report)
        work.to_folder(folder, replace=replace)
    for line in [*work.notices, f"Images exported to {folder}: {work.exported}."]:
        click.echo(line)
    finish(work.failures)
