"""`epith import`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from epith_core.cli.class_options import class_options
from epith_core.cli.console import finish, mpp_option, progress_bar, warn_of_doubtful_scales
from epith_core.masks.files.classes import ClassRoles
from epith_core.scale import Scale, ScaleOrigin, describe_scale

if TYPE_CHECKING:
    from epith_core.workspace.importing.preview import ImportPreview

EXISTING = click.Path(exists=True, path_type=Path)


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--masks", multiple=True, type=EXISTING, metavar="DIR", help="Masks or outlines, named as their images.")
@click.option(
    "--ignore", multiple=True, type=EXISTING, metavar="DIR", help="Masks that are white where nothing counts."
)
@click.option(
    "--labels",
    multiple=True,
    type=EXISTING,
    metavar="SHEET",
    help="CSV or xlsx: image, cin_grade, case, microns_per_pixel.",
)
@mpp_option
@click.option(
    "--magnification", type=float, metavar="N", help="The objective, for images with no scale; else it is estimated."
)
@click.option("--case", help="The case of the images for which no sheet gives one.")
@class_options
@click.option(
    "--complete/--partial",
    default=None,
    help="Whether outlines cover all the epithelium. By default a picture's do and a slide's do not.",
)
@click.option("--in-place", is_flag=True, help="Read the images where they are, instead of copying them.")
@click.option("--dry-run", is_flag=True, help="Show what goes with what, and store nothing.")
def import_(
    paths: tuple[Path, ...],
    masks: tuple[Path, ...],
    ignore: tuple[Path, ...],
    labels: tuple[Path, ...],
    mpp: float | None,
    magnification: float | None,
    case: str | None,
    roles: ClassRoles,
    complete: bool | None,
    in_place: bool,
    dry_run: bool,
) -> None:
    """Add images, from files and folders, with their masks and labels. Masks count as approved.

    Masks and labels also go to images that were imported earlier.
    """
    if not (paths or masks or labels):
        raise click.UsageError("Name the files or folders to import.")
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.importing.importer import Import
    from epith_core.workspace.importing.pairing import plan_import
    from epith_core.workspace.importing.preview import preview_import
    from epith_core.workspace.importing.request import ImportRequest
    from epith_core.workspace.readings.people import default_reviewer

    request = ImportRequest(paths, masks, ignore, labels, Scale(mpp, magnification), case, roles, complete, in_place)
    workspace = Workspace.open()
    if dry_run:
        with progress_bar("Checking") as report:
            preview = preview_import(plan_import(workspace, request), report)
        _show(preview, roles)
        return finish(preview.failures)
    with workspace.database.write_ahead_log(), progress_bar("Importing") as report:
        outcome = Import(workspace, request, default_reviewer(workspace)).run(report)
    for line in outcome.notices:
        click.echo(line)
    estimates = Counter(describe_scale(scale) for _, scale in outcome.scales if scale.origin == ScaleOrigin.ESTIMATED)
    for description, count in estimates.most_common():
        click.echo(f"With no scale given, and taken as {description}: {count}.")
    warn_of_doubtful_scales(outcome.scales)
    click.echo(f"Images added: {outcome.added}. Already there: {outcome.already_there}. Masks: {outcome.masks}.")
    return finish(outcome.failures)


def _show(preview: "ImportPreview", given: ClassRoles) -> None:
    for pairing in preview.pairings:
        masks, details = (path.name for path in pairing.masks.values()), pairing.details
        cells = [pairing.name, " + ".join(masks), details.grade, details.case, details.microns_per_pixel]
        click.echo("\t".join(str(cell or "-") for cell in cells))
    roles = given.completed(preview.classes)
    for name in preview.files_by_class:
        click.echo(
            f"Class {name}: {'not clear; see --epithelium' if roles.undecided([name]) else roles.of(name).lower()}"
        )
    for line in preview.notices:
        click.echo(line)
