"""`epith models`."""

from pathlib import Path

import click

from epith_core.cli.console import replace_option


@click.group(invoke_without_command=True)
@click.pass_context
def models(context: click.Context) -> None:
    """List the models (* marks the current one), or switch, import or export one."""
    if context.invoked_subcommand:
        return
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import current_model, list_models

    workspace = Workspace.open()
    entries, current = list_models(workspace), current_model(workspace)
    width = max(len(entry.name) for entry in entries)
    for entry in entries:
        card = entry.card
        source = "shipped" if entry.is_shipped else f"from {card.parent}" if card.parent else f"recipe {card.recipe}"
        mark = "*" if entry == current else " "
        click.echo(f"{mark} {entry.name:{width}}  {card.architecture:12} {card.microns_per_pixel:4g} µm/px  {source}")


@models.command()
@click.argument("name")
def use(name: str) -> None:
    """Make a model the current one."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import switch_model

    switch_model(Workspace.open(), name)


@models.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_(file: Path) -> None:
    """Add a model file to the workspace, and print its name there."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import import_model

    click.echo(import_model(Workspace.open(), file).name)


@models.command()
@click.argument("name")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@replace_option
def export(name: str, file: Path, replace: bool) -> None:
    """Write a model to one safetensors file."""
    from epith_core.workspace.exporting.output_file import own_output
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import export_model

    workspace = Workspace.open()
    with own_output(workspace, file, replace=replace):
        export_model(workspace, name, file)
