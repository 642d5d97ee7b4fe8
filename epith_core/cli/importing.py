"""`epith import`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from epith_core.cli.class_options import class_options
from epith_core.cli.console import finish, mpp_option, progress_bar, warn_of_doubtful_scales
from epith_core.masks.files.classes import ClassRoles
from epith_core.scale import Scale, ScaleOrigin, describe_scale
from epith_core.workspace.importing.sheet_columns import Meaning

if TYPE_CHECKING:
    from epith_core.workspace.importing.plan import Change, Consent, Plan

EXISTING = click.Path(exists=True, path_type=Path)


def _column_meanings(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, Meaning]:
    pairs = [text.rpartition("=") for text in given]
    if not all(heading and meaning in list(Meaning) for heading, _, meaning in pairs):
        raise click.BadParameter(f"Write HEADING=MEANING, where the meaning is one of {', '.join(Meaning)}.")
    return {heading: Meaning(meaning) for heading, _, meaning in pairs}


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
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_column_meanings,
    metavar="HEADING=MEANING",
    help=f"What a sheet's column is: {', '.join(Meaning)}.",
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
@click.option("--unturned-masks", is_flag=True, help="Masks were drawn without the pictures' EXIF rotation.")
@click.option("--reader", metavar="NAME", help="The masks, grades and notes are this reader's own, beside any others'.")
@click.option("--replace", is_flag=True, help="Where the import and the workspace disagree, the import wins.")
@click.option("--dry-run", is_flag=True, help="Print the plan, and store nothing.")
def import_(
    paths: tuple[Path, ...],
    masks: tuple[Path, ...],
    ignore: tuple[Path, ...],
    labels: tuple[Path, ...],
    columns: dict[str, Meaning],
    mpp: float | None,
    magnification: float | None,
    case: str | None,
    roles: ClassRoles,
    complete: bool | None,
    in_place: bool,
    unturned_masks: bool,
    reader: str | None,
    replace: bool,
    dry_run: bool,
) -> None:
    """Add images, from files and folders, with their masks and labels. Masks count as approved.

    Masks and labels also go to images that were imported earlier. What is stored is replaced only with --replace.
    """
    if not (paths or masks or labels):
        raise click.UsageError("Name the files or folders to import.")
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.importing.importer import Import
    from epith_core.workspace.importing.plan import Verdict, consent_to
    from epith_core.workspace.importing.planning import Planner
    from epith_core.workspace.importing.request import ImportRequest
    from epith_core.workspace.readings.people import default_reviewer
    from epith_core.workspace.readings.study import readings_of

    request = ImportRequest(
        *(paths, masks, ignore, labels, Scale(mpp, magnification), case, roles, complete, in_place),
        columns=columns,
        unturned_masks=unturned_masks,
    )
    context = click.get_current_context()
    opened = context.with_resource(Workspace.existing_or_blank()) if dry_run else Workspace.open()
    workspace, consent, failures = readings_of(opened, reader), consent_to(replacing=replace), []
    with workspace.staging() as scratch:
        with progress_bar("Checking") as report:
            plan = Planner(workspace).plan(request, scratch, report)
        for line in [*plan.remarks.left_out, *plan.remarks.notices]:
            click.echo(line)
        conflicts = [change.conflict_line for change in plan.changes(Verdict.CONFLICT)]
        if dry_run:
            _print_plan(plan, roles, consent)
        else:
            with workspace.database.write_ahead_log(), progress_bar("Importing") as report:
                outcome = Import(workspace, default_reviewer(workspace), consent).run(plan, report)
            for line in conflicts if replace else ():
                click.echo(f"{line} Replacing it.")
            _print_scales(outcome.scales)
            click.echo(outcome.tally)
            failures = outcome.failures
    kept = [] if replace else [f"{line} To settle this conflict for the import, add --replace." for line in conflicts]
    finish([*plan.remarks.failures, *kept, *failures])


def _print_scales(scales: list[tuple[str, Scale]]) -> None:
    estimates = Counter(describe_scale(scale) for _, scale in scales if scale.origin == ScaleOrigin.ESTIMATED)
    for description, count in estimates.most_common():
        click.echo(f"With no scale given, and taken as {description}: {count}.")
    warn_of_doubtful_scales(scales)


def _print_plan(plan: Plan, given: ClassRoles, consent: Consent) -> None:
    from epith_core.workspace.importing.plan import Tally

    tally, roles = Tally(), given.completed(plan.questions.classes)
    for each in plan.images:
        tally.count(each, consent)
        click.echo("\t".join([each.image.name, *(_in_words(change, consent) for change in each.changes)]))
    for name in dict.fromkeys(name for classes in plan.questions.classes for name in classes):
        role = "not clear; see --epithelium" if roles.undecided([name]) else roles.of(name).lower()
        click.echo(f"Class {name}: {role}")
    _print_scales([(each.image.name, each.image.scale) for each in plan.images if each.is_new])
    click.echo(f"{tally} Nothing was stored.")


def _in_words(change: Change, consent: Consent) -> str:
    from epith_core.workspace.importing.plan import Verdict

    what = f"{change.label} {change.new}".strip()
    if change.verdict != Verdict.CONFLICT:
        return f"{what}: {change.verdict}"
    return f"{what}: {'replaces' if consent(change) else 'in conflict with'} {change.old}"
