"""`epith export tiles` and `epith export segments`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from epith_core.cli.console import replace_option
from epith_core.cli.exporting import export_to_folder, filter_options

if TYPE_CHECKING:
    from epith_core.store.images import ImageFilter


def _crop_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[Callable[[Callable[..., None]], Callable[..., None]]] = [
        click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path)),
        click.option("--mpp", type=float, metavar="X", help="Microns per pixel; by default the images' median."),
        click.option(
            "--source",
            type=click.Choice(["truth", "prediction"]),
            help="By default the approved truth where there is one, and else the prediction.",
        ),
        click.option("--model", metavar="M", help="Whose predictions; by default the current model's."),
        replace_option,
        filter_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.option("--size", default=256, show_default=True, metavar="N", help="A tile's side in pixels.")
@click.option(
    "--min-epithelium", default=0.5, show_default=True, metavar="SHARE", help="How much of a tile must be epithelium."
)
@_crop_options
def tiles(size: int, min_epithelium: float, **options: Any) -> None:
    """Square tiles of epithelium with their masks, for training a classifier."""
    _export("tiles", **options, tile_px=size, least_epithelium_share=min_epithelium)


@click.command()
@_crop_options
def segments(**options: Any) -> None:
    """The epithelium's vertical segments, straightened and base down, for training a classifier."""
    _export("segments", **options)


def _export(
    format_name: str,
    folder: Path,
    mpp: float | None,
    source: str | None,
    model: str | None,
    replace: bool,
    wanted: ImageFilter,
    **settings: Any,
) -> None:
    from epith_core.workspace.exporting.request import ExportRequest, Format, Source

    chosen = Source(source or (Source.PREDICTION if model else Source.BOTH))
    export_to_folder(
        ExportRequest(Format(format_name), chosen, wanted, model, mpp, **settings), folder, replace=replace
    )
