"""`epith backup` and `epith restore`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from epith_core.cli.console import finish, progress_bar

if TYPE_CHECKING:
    from epith_core.workspace.backup import Contents


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def backup(file: Path) -> None:
    """Copy the workspace to a new FILE. People can go on working meanwhile."""
    from epith_core.workspace.backup import back_up
    from epith_core.workspace.home import Workspace

    workspace = Workspace.existing()
    with progress_bar("Backing up") as report:
        contents = back_up(workspace, file, report)
    _summarise(f"Backed up {workspace.home} to {file}", contents)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Bring a backup back, into a workspace that has no data yet."""
    from epith_core.workspace.backup import restore
    from epith_core.workspace.home import Workspace

    workspace = Workspace.open()
    with progress_bar("Restoring") as report:
        contents = restore(workspace, file, report)
    _summarise(f"Restored {file} to {workspace.home}", contents)


def _summarise(done: str, contents: Contents) -> None:
    click.echo(f"{done}. Images: {contents.image_count:,}.")
    if contents.in_place_count:
        click.echo(
            f"Registered in place: {contents.in_place_count:,}. "
            "A backup holds their masks and grades, but not the slide files themselves."
        )
    finish(
        [
            f"{name}: its file was missing or damaged, so the backup lacks it. Import it again."
            for name in contents.lost_files
        ]
    )
