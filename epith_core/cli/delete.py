"""`epith delete`."""

import click


@click.command()
@click.argument("images", metavar="[IMAGE]...", nargs=-1)
@click.option("--case", "cases", metavar="CASE", multiple=True, help="Delete every image of this case.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(images: tuple[str, ...], cases: tuple[str, ...], yes: bool) -> None:
    """Delete images, by the names that the Images screen shows, with everything that was made from them."""
    if not (images or cases):
        raise click.UsageError("Name an image, or give --case.")
    from epith_core.workspace.deletion import BEYOND_REACH, delete_images, finish_deletion, images_named
    from epith_core.workspace.home import Workspace

    workspace = Workspace.existing()
    for line in finish_deletion(workspace):
        click.echo(line)
    chosen = images_named(workspace, images, cases)
    if not yes:
        click.echo("\n".join(image.name + (f" (case {image.case})" if image.case else "") for image in chosen))
        click.confirm("Delete these, with their outlines, grades and metrics? This cannot be undone.", abort=True)
    notices = delete_images(workspace, [image.id for image in chosen])
    click.echo("\n".join([f"Images deleted: {len(chosen):,}.", *notices, BEYOND_REACH]))
