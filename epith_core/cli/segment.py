"""`epith segment`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from epith_core.cli.console import (
    finish,
    model_option,
    mpp_option,
    progress_bar,
    replace_option,
    warn_of_doubtful_scales,
)
from epith_core.cli.predict import scheduler_option
from epith_core.errors import InputError
from epith_core.failures import noting_failure
from epith_core.progress import Report, progress_of_each
from epith_core.scale import Scale, describe_scale

if TYPE_CHECKING:
    from epith_core.workspace.exporting.output_folder import OutputFolder
    from epith_core.workspace.segmenting import Segmented, SegmentOptions, SegmentTask


@click.command()
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder for the masks."
)
@model_option
@mpp_option
@click.option(
    "--format",
    "mask_format",
    type=click.Choice(["png", "geojson"]),
    help="By default, png for a picture and geojson for a slide.",
)
@click.option(
    "--teach",
    "strokes",
    metavar="STROKES.png",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Correct one image's outline from a picture of strokes: green on epithelium, red on other tissue.",
)
@click.option("--only", type=click.Choice(["squamous"]), help="Leave glandular epithelium out.")
@click.option("--kinds", is_flag=True, help="Label the epithelium as Squamous or Glandular, in a label PNG or GeoJSON.")
@replace_option
@scheduler_option
def segment(
    images: tuple[Path, ...],
    out: Path,
    model: str | None,
    mpp: float | None,
    mask_format: Literal["png", "geojson"] | None,
    strokes: Path | None,
    only: str | None,
    kinds: bool,
    replace: bool,
    scheduler: str | None,
) -> None:
    """Outline the epithelium in image files. Nothing is stored in the workspace."""
    from epith_core.networks.card import read_card
    from epith_core.workspace.exporting.output_folder import OutputFolder
    from epith_core.workspace.segmenting import SegmentOptions, model_file, require_kinds, segment_tasks

    folder = OutputFolder(out, replace=replace)
    tasks = segment_tasks(images, folder)
    if strokes and len(tasks) > 1:
        raise InputError(f"{strokes.name} was drawn on one image, but {len(tasks)} were given. Teach one at a time.")
    options = SegmentOptions(
        model_file(model), out, Scale(mpp).microns_per_pixel, mask_format, strokes, replace, bool(only), kinds
    )
    if only or kinds:
        require_kinds(read_card(options.model))
    with progress_bar("Segmenting") as report:
        if scheduler:
            from epith_core.workspace.predictions.cluster import segment_on_cluster

            done, failures = segment_on_cluster(scheduler, tasks, options, report)
        else:
            done, failures = _segment_here(tasks, options, folder, report)
    folder.tidy_manifest()
    for result in done:
        guess = "" if result.scale.is_stated else f"; no scale given: {describe_scale(result.scale)}; see --mpp"
        click.echo(f"{result.mask_file} ({result.device}{guess})")
        if result.notice:
            click.echo(f"Warning: {result.notice}", err=True)
    warn_of_doubtful_scales((result.image_name, result.scale) for result in done)
    finish(failures)


def _segment_here(
    tasks: Sequence[SegmentTask], options: SegmentOptions, folder: OutputFolder, report: Report
) -> tuple[list[Segmented], list[str]]:
    from epith_core.inference.predict import cached_model
    from epith_core.workspace.images.file_scale import SpotChecks
    from epith_core.workspace.segmenting import segment_file

    cached_model(options.model)  # A bad model is one error, not one for each image.
    done, names, checks = [], [task.path.name for task in tasks], SpotChecks()
    failures: list[str] = []
    for (path, stem, scene), progress in zip(tasks, progress_of_each(report, names), strict=True):
        with noting_failure(failures, path.name):
            done.append(segment_file(path, stem, options, progress, checks, scene=scene, folder=folder))
    return done, failures
