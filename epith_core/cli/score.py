"""`epith score`."""

import json
from pathlib import Path

import click

from epith_core.cli.class_options import class_options
from epith_core.masks.files.classes import ClassRoles

FILE = click.Path(path_type=Path)


@click.command()
@click.argument("predicted", type=FILE)
@click.argument("truth", type=FILE)
@click.option("--ignore", type=FILE, metavar="MASK", help="A mask that is white where nothing counts.")
@click.option("--image", type=FILE, help="The image that the masks belong to. Outlines of a slide need it.")
@class_options
@click.option("--partial", is_flag=True, help="Score only what the truth's outlines cover.")
@click.option("--only", type=click.Choice(["squamous"]), help="Count what is labelled glandular as other tissue.")
def score(
    predicted: Path,
    truth: Path,
    ignore: Path | None,
    image: Path | None,
    roles: ClassRoles,
    partial: bool,
    only: str | None,
) -> None:
    """Compare two masks, or sets of outlines, and print their metrics as JSON. An undefined one is null."""
    from epith_core.workspace.metrics.file_scores import compare_files

    figures = compare_files(predicted, truth, ignore, image, roles, complete=not partial, squamous=bool(only))
    click.echo(json.dumps(figures, indent=2))
