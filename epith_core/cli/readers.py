"""`epith study` and `epith export agreement`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from epith_core.cli.console import progress_bar, replace_option
from epith_core.cli.exporting import filter_options

if TYPE_CHECKING:
    from epith_core.store.images import ImageFilter


@click.command()
@click.option("--independently/--together", "independent", default=None, help="How the readers work.")
@click.option("--lead", "leads", multiple=True, metavar="NAME", help="Who sees everything, in place of today's leads.")
@click.option("--hide-model/--show-model", "hides_model", default=None, help="Its outlines and suggestions.")
@click.option("--hide-names/--show-names", "hides_names", default=None, help="Of files and cases.")
@click.option("--shuffle/--no-shuffle", "shuffles", default=None, help="Give each reader an order of her own.")
def study(**given: bool | tuple[str, ...] | None) -> None:
    """Show or set how several readers work: together, or independently and blind."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.readings.study import current_study, save_study

    changes = {name: value for name, value in given.items() if value not in (None, ())}
    workspace = (
        Workspace.open() if changes else click.get_current_context().with_resource(Workspace.existing_or_blank())
    )
    if changes:
        wanted = replace(current_study(workspace), **changes)  # type: ignore[arg-type]
        if not wanted.independent and any(changes.values()):
            raise click.UsageError("Leads, hiding and shuffling need --independently.")
        save_study(workspace, wanted)
    now = current_study(workspace)
    click.echo(f"The readers work {'independently' if now.independent else 'together'}.")
    if now.independent:
        click.echo(f"Leads: {', '.join(now.leads)}")
        click.echo(f"The model: {'hidden' if now.hides_model else 'shown'}")
        click.echo(f"Names: {'hidden' if now.hides_names else 'shown'}")
        click.echo(f"Order: {'shuffled for each reader' if now.shuffles else 'as each reader chooses'}")


@click.command()
@click.argument("file", metavar="FILE.csv", type=click.Path(dir_okay=False, path_type=Path))
@replace_option
@filter_options
def agreement(file: Path, replace: bool, wanted: ImageFilter) -> None:
    """A row for each pair of readers, and each reader with the model: Dice and kappas, with their intervals."""
    from epith_core.masks.files.writing import OutputFile
    from epith_core.workspace.agreement.comparison import Comparison
    from epith_core.workspace.agreement.figures import Figures
    from epith_core.workspace.exporting.agreement_csv import agreement_csv
    from epith_core.workspace.exporting.output_file import own_output
    from epith_core.workspace.home import Workspace

    workspace = Workspace.existing()
    with own_output(workspace, file, replace=replace), progress_bar("Comparing") as progress:
        figures = Figures.of(Comparison.of(workspace, wanted, progress))
        OutputFile(file.name, [agreement_csv(figures)]).save_in(file.parent)
    if not figures.pairs:
        click.echo("No image has been read by two readers, so the table is empty.")
