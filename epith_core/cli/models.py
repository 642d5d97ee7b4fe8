"""`epith models`."""

from pathlib import Path

import click

from epith_core.cli.console import finish, replace_option
from epith_core.failures import noting_failure


@click.group(invoke_without_command=True)
@click.pass_context
def models(context: click.Context) -> None:
    """List the models (* marks the current one), or switch, import, export, rename or delete one."""
    if context.invoked_subcommand:
        return
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import current_model, list_models

    workspace = context.with_resource(Workspace.existing_or_blank())
    entries, current = list_models(workspace), current_model(workspace)
    width = max(len(entry.name) for entry in entries)
    failures: list[str] = []
    for entry in entries:
        card = None
        with noting_failure(failures, entry.name):
            card = entry.card
        if card is None:
            continue
        source = "shipped" if entry.is_shipped else f"from {card.parent}" if card.parent else f"recipe {card.recipe}"
        mark = "*" if entry == current else " "
        click.echo(f"{mark} {entry.name:{width}}  {card.architecture:12} {card.microns_per_pixel:4g} µm/px  {source}")
    finish(failures)


@models.command()
@click.argument("name")
def use(name: str) -> None:
    """Make a model the current one."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import switch_model

    switch_model(Workspace.open(), name)


@models.command()
@click.argument("epithelium", type=click.Choice(["squamous", "all"]))
def only(epithelium: str) -> None:
    """Have the workspace's predictions outline squamous epithelium alone, or all."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.predictions.squamous import set_squamous_only

    set_squamous_only(Workspace.open(), epithelium == "squamous")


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
    from epith_core.networks.card import content_hash
    from epith_core.workspace.exporting.output_file import own_output
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.models import export_model, find_model

    with Workspace.existing_or_blank() as workspace:
        # With no workspace, nothing remembers an earlier export.
        is_same = file.is_file() and content_hash(file) == find_model(workspace, name).content_hash
        with own_output(workspace, file, replace=replace or is_same):
            export_model(workspace, name, file)


@models.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Give one of your own models another name."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.model_changes import rename_model

    rename_model(Workspace.existing(), name, new_name)


@models.command()
@click.argument("name")
@click.confirmation_option("--yes", prompt="Delete this model? This cannot be undone.", help="Do not ask first.")
def delete(name: str) -> None:
    """Delete one of your own models. Its scores stay in the metrics."""
    from epith_core.workspace.home import Workspace
    from epith_core.workspace.model_changes import delete_model

    delete_model(Workspace.existing(), name)
